package io.ccl.backend.cpu;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/** Ranks as threads, which are cheap enough to try every world size up to 9. */
class ThreadsConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("cpu").ranks(1, 2, 3, 4, 5, 6, 7, 8, 9).withLinkEvidence();
  }
}
