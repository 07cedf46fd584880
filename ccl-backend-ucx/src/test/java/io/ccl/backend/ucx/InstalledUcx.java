package io.ccl.backend.ucx;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ccl.CclOptions;
import io.ccl.spi.Settings;

/** Skips a test that needs something that is missing, or fails it if the variable CI is true. */
final class InstalledUcx {
  private InstalledUcx() {}

  static void require() {
    require(
        new UcxBackend().whyUnavailable(Settings.of(CclOptions.builder().build())).isEmpty(),
        "UCX (Debian: libucx0)");
  }

  static void require(boolean present, String what) {
    assertTrue(present || !"true".equals(System.getenv("CI")), "CI needs " + what);
    assumeTrue(present, "needs " + what);
  }
}
