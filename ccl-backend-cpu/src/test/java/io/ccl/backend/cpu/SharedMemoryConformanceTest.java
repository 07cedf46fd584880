package io.ccl.backend.cpu;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/** Ranks that join as separate processes would, and communicate through shared-memory files. */
class SharedMemoryConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("cpu").joined().withLinkEvidence();
  }
}
