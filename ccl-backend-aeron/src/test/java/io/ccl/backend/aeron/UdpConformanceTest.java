package io.ccl.backend.aeron;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

class UdpConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("aeron-udp")
        .joined()
        .withLinkEvidence()
        .withManyHosts()
        .only("L", "T", "C", "O", "G", "M", "F");
  }
}
