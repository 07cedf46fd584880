package io.ccl.tests.conformance;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/** The runtime's path for GPU buffers over a host transport. */
class StagedDeviceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of(new OpaqueBackend("staged", (_, _) -> null)).withManyHosts();
  }
}
