package io.ccl.backend.aeron;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/**
 * Ethernet's packets and the smallest terms, so that frames, windows and terms end all the time.
 */
class NarrowUdpConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("aeron-udp")
        .setting("aeron.mtu", "1500")
        .setting("aeron.term.length", "64KiB")
        .withLinkEvidence()
        .only("T");
  }
}
