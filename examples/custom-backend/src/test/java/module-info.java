/** The tests are a separate module, so that they see the backend, ccl and the kit as users will. */
open module com.example.sockets.test {
  requires com.example.sockets;
  requires io.ccl.testkit;
}
