package io.ccl.tests.conformance;

import io.ccl.DataType;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.Backend;
import io.ccl.spi.Group;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import java.util.Optional;
import java.util.function.BiFunction;

/** A backend whose devices are on a {@link FakeGpu}. It uses the runtime's default transport. */
public record OpaqueBackend(String name, BiFunction<FakeGpu, Group, NativeCollectives> natives)
    implements Backend {
  /** Makes a backend with no native collectives. */
  public OpaqueBackend() {
    this("opaque", (_, _) -> null);
  }

  @Override
  public RankBackend open(RankContext context) {
    FakeGpu gpu = new FakeGpu();
    HostDevices kernels = new HostDevices();
    return new RankBackend() {
      @Override
      public <T> RankDevice<T> device(DataType<T> type) {
        return new OpaqueDevice<>(gpu, kernels.device(type));
      }

      @Override
      public boolean supports(DataType<?> type) {
        return true;
      }

      @Override
      public Optional<NativeCollectives> nativeCollectives(Group group) {
        return Optional.ofNullable(natives.apply(gpu, group));
      }

      @Override
      public void close() {
        gpu.close();
      }
    };
  }
}
