package io.ccl.tests.conformance;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

/** The runtime's path for GPU buffers over a library such as NCCL. */
class NativeCollectivesDeviceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of(new OpaqueBackend("exchanging", FakeGpuCollectives::new))
        .withNativeCollectives()
        .withManyHosts()
        .only("N", "C", "O", "G", "M", "F", "L");
  }
}
