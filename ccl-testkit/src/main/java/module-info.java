import org.jspecify.annotations.NullMarked;

/** The conformance suite for backends, and helpers for the tests of applications. */
@NullMarked
module io.ccl.testkit {
  requires transitive io.ccl.api;
  requires transitive org.junit.jupiter.api;
  requires net.jqwik.api;

  exports io.ccl.testkit;

  opens io.ccl.testkit to
      org.junit.platform.commons;

  uses io.ccl.spi.Backend;
}
