package io.ccl.backend.tcp;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

class TcpConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("tcp")
        .joined()
        .withLinkEvidence()
        .withManyHosts()
        .only("L", "T", "C", "O", "G", "M", "F");
  }
}
