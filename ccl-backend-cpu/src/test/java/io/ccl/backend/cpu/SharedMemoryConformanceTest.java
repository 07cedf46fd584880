package io.ccl.backend.cpu;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/** Ranks that meet as processes do, and talk through files in shared memory. */
class SharedMemoryConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("cpu").joined().withLinkEvidence();
  }
}
