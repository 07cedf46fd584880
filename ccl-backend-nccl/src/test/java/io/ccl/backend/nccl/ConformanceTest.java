package io.ccl.backend.nccl;

import io.ccl.backend.nccl.standin.StandIns;
import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs the conformance kit on the stand-ins. All fixtures have the same devices, so only one runs
 * the device rules.
 */
@ExtendWith(StandIns.class)
class ConformanceTest {
  @Nested
  class Nccl extends BackendConformance {
    @Override
    protected Fixture fixture() {
      return nccl();
    }
  }

  @Nested
  class OldestNcclInSmallPieces extends BackendConformance {
    @Override
    protected Fixture fixture() {
      StandIns.set("nccl_version", 21801);
      return nccl().setting("nccl.piece", "1000").ranks(3).only("N");
    }
  }

  @Nested
  class NcclBetweenProcesses extends BackendConformance {
    @Override
    protected Fixture fixture() {
      return nccl().processes("--enable-native-access=ALL-UNNAMED").ranks(2).only("C2");
    }
  }

  @Nested
  class OneGpuOverSharedMemory extends BackendConformance {
    @Override
    protected Fixture fixture() {
      return oneGpu().joined().ranks(1, 2, 3).only("C", "O", "G", "M");
    }
  }

  @Nested
  class OneGpuOverTcp extends BackendConformance {
    @Override
    protected Fixture fixture() {
      return oneGpu().setting("transport", "tcp").ranks(3).only("C2", "M1");
    }
  }

  @Nested
  class OneGpuOverAeron extends BackendConformance {
    @Override
    protected Fixture fixture() {
      return oneGpu().setting("transport", "aeron-udp").ranks(2).only("C2", "M1");
    }
  }

  private static Fixture nccl() {
    return onStandIns("nccl").withNativeCollectives().withInexactNativeArithmetic();
  }

  private static Fixture oneGpu() {
    return onStandIns("cuda").setting("cuda.device", "0");
  }

  private static Fixture onStandIns(String backend) {
    String folder = StandIns.folder().toString();
    return Fixture.of(backend).setting("cuda.library", folder).setting("nccl.library", folder);
  }
}
