package io.ccl.backend.aeron;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

class IpcConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("aeron-ipc").withLinkEvidence().only("L", "T", "C", "O", "G", "M", "F");
  }
}
