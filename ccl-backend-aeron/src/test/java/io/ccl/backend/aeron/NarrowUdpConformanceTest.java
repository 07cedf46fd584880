package io.ccl.backend.aeron;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/**
 * Uses Ethernet's MTU and the smallest terms, so that data often crosses the end of a frame, window
 * or term.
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
