package io.ccl.tests.conformance;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/**
 * Runs the collective rules on separate JVMs over shared memory, on the class path and with the
 * scalar kernels.
 */
class CpuProcessesTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("cpu")
        .processes("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
        .only("C2", "C3", "C4", "C5", "C6", "C7", "C10", "C11");
  }
}
