package io.ccl.cli.bench;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;

/** Uses every type, operator and kind of memory, to pollute the JIT's type profiles. */
final class ProfilePollution {
  private static final int SMALL_BYTES = 8;
  private static final int LARGE_BYTES = 32 << 10;
  private static final int PASSES = 3;
  private static final int SMALL_CALLS = 100;
  private static final int LARGE_CALLS = 5;

  private ProfilePollution() {}

  static void everything(Communicator world) {
    for (int pass = 0; pass < PASSES; pass++) {
      for (DataType<?> type : BenchElements.TYPES) {
        for (BufferSource memory : BufferSource.values()) {
          everyOperator(world, type, memory);
        }
      }
    }
  }

  private static <T> void everyOperator(Communicator world, DataType<T> type, BufferSource memory) {
    try (Arena arena = Arena.ofShared();
        DeviceBuffer<T> large = memory.make(world, arena, type, LARGE_BYTES / type.byteSize())) {
      DeviceBuffer<T> small = large.slice(0, SMALL_BYTES / type.byteSize());
      for (ReduceOp op : ReduceOp.values()) {
        for (int i = 0; op.supports(type) && i < SMALL_CALLS + LARGE_CALLS; i++) {
          world.allReduce(i < SMALL_CALLS ? small : large, op);
        }
      }
    }
  }
}
