package io.ccl.runtime.memory;

import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;

/**
 * Kernels for a device that cannot address the host: host operands are copied to device memory, a
 * chunk at a time.
 */
final class StagedKernels extends DeviceKernels {
  private static final long CHUNK_BYTES = 1 << 20;

  private final ScratchBuffer staging;
  private final int width;

  StagedKernels(RankDevice<?> device, ReduceOp op, ScratchBuffer staging) {
    super(device, op);
    this.staging = staging;
    this.width = type.byteSize();
  }

  @Override
  public void copy(DeviceMemory target, long to, DeviceMemory source, long from, long count) {
    if (source instanceof HostMemory host) {
      write(target, to, host.segment(), from, count);
    } else if (target instanceof HostMemory host) {
      device.read(source, from, host.segment(), to, count);
    } else {
      device.copy(target, to, source, from, count);
    }
  }

  @Override
  public void reduce(
      DeviceMemory target,
      long to,
      DeviceMemory left,
      long leftAt,
      DeviceMemory right,
      long rightAt,
      long count) {
    boolean stageLeft = left instanceof HostMemory;
    boolean stageRight = right instanceof HostMemory;
    boolean stageTarget = target instanceof HostMemory;
    if (!stageLeft && !stageRight && !stageTarget) {
      super.reduce(target, to, left, leftAt, right, rightAt, count);
      return;
    }
    long chunk = Math.min(count, CHUNK_BYTES / width);
    long second = chunk * width;
    DeviceMemory stage = staging.atLeast(2 * second);
    for (long done = 0; done < count; done += chunk) {
      long length = Math.min(chunk, count - done);
      long skip = done * width;
      if (stageLeft) {
        copy(stage, 0, left, leftAt + skip, length);
      }
      if (stageRight) {
        copy(stage, second, right, rightAt + skip, length);
      }
      super.reduce(
          stageTarget ? stage : target,
          stageTarget ? 0 : to + skip,
          stageLeft ? stage : left,
          stageLeft ? 0 : leftAt + skip,
          stageRight ? stage : right,
          stageRight ? second : rightAt + skip,
          length);
      if (stageTarget) {
        copy(target, to + skip, stage, 0, length);
      }
    }
  }

  @Override
  public void fold(
      DeviceMemory target, long to, DeviceMemory source, long from, int operands, long count) {
    if (!(target instanceof HostMemory) && !(source instanceof HostMemory)) {
      super.fold(target, to, source, from, operands, count);
      return;
    }
    long chunk = Math.clamp(CHUNK_BYTES / width / operands, 1, count);
    DeviceMemory stage = staging.atLeast((operands + 1L) * chunk * width);
    for (long done = 0; done < count; done += chunk) {
      long length = Math.min(chunk, count - done);
      for (int operand = 0; operand < operands; operand++) {
        copy(
            stage,
            (operand + 1L) * length * width,
            source,
            from + (operand * count + done) * width,
            length);
      }
      super.fold(stage, 0, stage, length * width, operands, length);
      copy(target, to + done * width, stage, 0, length);
    }
  }

  @Override
  public void finish(DeviceMemory memory, long at, long count, int ranks) {
    if (!(memory instanceof HostMemory)) {
      super.finish(memory, at, count, ranks);
      return;
    }
    long chunk = Math.min(count, CHUNK_BYTES / width);
    DeviceMemory stage = staging.atLeast(chunk * width);
    for (long done = 0; done < count; done += chunk) {
      long length = Math.min(chunk, count - done);
      copy(stage, 0, memory, at + done * width, length);
      super.finish(stage, 0, length, ranks);
      copy(memory, at + done * width, stage, 0, length);
    }
  }

  @Override
  void write(DeviceMemory target, long to, MemorySegment source, long from, long count) {
    if (target instanceof HostMemory host) {
      MemorySegment.copy(source, from, host.segment(), to, count * width);
    } else {
      device.write(target, to, source, from, count);
    }
  }
}
