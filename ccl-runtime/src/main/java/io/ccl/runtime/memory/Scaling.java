package io.ccl.runtime.memory;

import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.spi.RankDevice;

/** Multiplies a buffer by a number, on the host or the device. */
public final class Scaling {
  private Scaling() {}

  /** Implements {@code Engine.scale}. */
  public static void scale(RankMemory memory, Buffer<?> buffer, double factor) {
    if (factor == 1 || buffer.count() == 0) {
      return;
    }
    RankDevice<?> device = memory.device(buffer.type());
    ScratchBuffer staging = new ScratchBuffer(memory);
    try {
      if (factor == 0 && buffer.isHost()) {
        buffer.asSegment().fill((byte) 0);
      } else if (factor == 0) {
        DeviceKernels.of(device, ReduceOp.SUM, staging)
            .identity(buffer.memory(), buffer.offset(), buffer.count());
      } else {
        DeviceKernels.of(device, ReduceOp.scaledSum(factor), staging)
            .finish(buffer.memory(), buffer.offset(), buffer.count(), 1);
      }
      device.synchronize();
    } finally {
      staging.free();
    }
  }
}
