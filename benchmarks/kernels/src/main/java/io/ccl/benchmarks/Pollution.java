package io.ccl.benchmarks;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;

/** Uses every type, operator and kind of memory, to pollute the JIT's type profiles. */
final class Pollution {
  private static final int[] LENGTHS = {8, 56, 200, 1048};
  private static final int BYTES = 2 * 1048;
  private static final int CALLS = 25;

  private Pollution() {}

  static void spread(HostDevices devices) throws IOException {
    try (Arena confined = Arena.ofConfined();
        Arena shared = Arena.ofShared()) {
      for (DataType<?> type : DataType.values()) {
        HostMemory source = SegmentSource.MAPPED.allocate(type, BYTES);
        List<HostMemory> targets = new ArrayList<>();
        targets.add(HostMemory.of(confined.allocate(BYTES)));
        targets.add(HostMemory.of(shared.allocate(BYTES)));
        for (SegmentSource memory : SegmentSource.values()) {
          targets.add(memory.allocate(type, BYTES));
        }
        for (ReduceOp op : ReduceOp.values()) {
          if (op.supports(type)) {
            targets.forEach(target -> use(devices.device(type), op, target, source));
          }
        }
      }
    }
  }

  private static void use(RankDevice<?> device, ReduceOp op, HostMemory target, HostMemory source) {
    for (int bytes : LENGTHS) {
      long count = bytes / device.type().byteSize();
      for (int call = 0; call < CALLS; call++) {
        device.reduce(op.combiner(), target, 0, target, 0, source, 0, count);
        device.copy(source, 0, target, 0, count);
        device.copy(target, 0, source, 0, count);
      }
      device.fold(op, target, 0, source, 0, 2, count);
    }
  }
}
