package io.ccl.backend.tcp;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

class TlsConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("tcp").setting("tls", "true").withLinkEvidence().only("L", "T");
  }
}
