/** A first ccl program. Backends are found as services, so it names none. */
module com.example.quickstart {
  requires io.ccl.api;
}
