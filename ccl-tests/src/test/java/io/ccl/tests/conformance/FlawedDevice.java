package io.ccl.tests.conformance;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;

/** A host device that is correct except for at most one flaw. */
record FlawedDevice<T>(RankDevice<T> delegate, Flaw flaw) implements RankDevice<T> {
  @Override
  public DataType<T> type() {
    return delegate.type();
  }

  @Override
  public boolean isHost() {
    return true;
  }

  @Override
  public DeviceMemory allocate(long count) {
    DeviceMemory memory = delegate.allocate(count);
    if (flaw == Flaw.DIRTY_MEMORY && count > 10_000) {
      from(memory, 10_000).fill((byte) 7);
    }
    return memory;
  }

  @Override
  public void free(DeviceMemory memory) {
    delegate.free(memory);
  }

  @Override
  public boolean accepts(DeviceMemory memory) {
    return delegate.accepts(memory);
  }

  @Override
  public void write(DeviceMemory target, long at, MemorySegment source, long sourceAt, long count) {
    delegate.write(target, flaw == Flaw.IGNORED_WRITE_OFFSET ? 0 : at, source, sourceAt, count);
  }

  @Override
  public void read(DeviceMemory source, long sourceAt, MemorySegment target, long at, long count) {
    delegate.read(source, sourceAt, target, at, count);
  }

  @Override
  public void copy(DeviceMemory target, long at, DeviceMemory source, long sourceAt, long count) {
    delegate.copy(target, at, source, flaw == Flaw.IGNORED_COPY_OFFSET ? 0 : sourceAt, count);
  }

  @Override
  public void reduce(
      ReduceOp op,
      DeviceMemory target,
      long at,
      DeviceMemory left,
      long leftAt,
      DeviceMemory right,
      long rightAt,
      long count) {
    if (flaw == Flaw.CLOBBERED_OPERAND) {
      delegate.copy(target, at, left, leftAt, count);
      delegate.reduce(op, target, at, target, at, right, rightAt, count);
      return;
    }
    // Skips the last element whenever vectors of 16 elements would leave a tail.
    long done = flaw == Flaw.WRONG_TAIL && count > 16 && count % 16 != 0 ? count - 1 : count;
    if (flaw == Flaw.WRITE_PAST_THE_END) {
      done = Math.ceilDiv(count, 4) * 4;
    }
    if (!runFlawedKernel(op, from(target, at), from(left, leftAt), from(right, rightAt), count)) {
      delegate.reduce(op, target, at, left, leftAt, right, rightAt, done);
    }
  }

  @Override
  public void finish(ReduceOp op, DeviceMemory memory, long offset, long count, int ranks) {
    if (flaw != Flaw.FORGOTTEN_DIVISION || type().isFloatingPoint()) {
      delegate.finish(op, memory, offset, count, ranks);
    }
  }

  @Override
  public void fold(
      ReduceOp op,
      DeviceMemory target,
      long at,
      DeviceMemory source,
      long sourceAt,
      int operands,
      long count) {
    if (flaw != Flaw.ROUNDING_AT_EACH_STEP || op != ReduceOp.SUM) {
      delegate.fold(op, target, at, source, sourceAt, operands, count);
      return;
    }
    delegate.copy(target, at, source, sourceAt, count);
    for (int i = 1; i < operands; i++) {
      delegate.reduce(
          op, target, at, target, at, source, sourceAt + i * count * type().byteSize(), count);
    }
  }

  /** Runs a wrong kernel and returns true, if the flaw has one for this type and operator. */
  private boolean runFlawedKernel(
      ReduceOp op, MemorySegment target, MemorySegment left, MemorySegment right, long count) {
    for (long i = 0; i < count; i++) {
      if (flaw == Flaw.SATURATING_SUM && type() == DataType.INT8 && op == ReduceOp.SUM) {
        int sum = left.get(JAVA_BYTE, i) + right.get(JAVA_BYTE, i);
        target.set(JAVA_BYTE, i, (byte) Math.clamp(sum, Byte.MIN_VALUE, Byte.MAX_VALUE));
      } else if (flaw == Flaw.SIGNED_COMPARISON
          && type() == DataType.UINT32
          && op == ReduceOp.MIN) {
        int least =
            Math.min(
                left.getAtIndex(JAVA_INT_UNALIGNED, i), right.getAtIndex(JAVA_INT_UNALIGNED, i));
        target.setAtIndex(JAVA_INT_UNALIGNED, i, least);
      } else if (flaw == Flaw.TRUNCATED_BFLOAT16
          && type() == DataType.BFLOAT16
          && op == ReduceOp.SUM) {
        float sum =
            DataType.BFloat16.toFloat(left.getAtIndex(JAVA_SHORT_UNALIGNED, i))
                + DataType.BFloat16.toFloat(right.getAtIndex(JAVA_SHORT_UNALIGNED, i));
        target.setAtIndex(JAVA_SHORT_UNALIGNED, i, (short) (Float.floatToIntBits(sum) >>> 16));
      } else if (flaw == Flaw.DROPPED_NAN && type() == DataType.FLOAT32 && op == ReduceOp.MAX) {
        float one = left.getAtIndex(JAVA_FLOAT_UNALIGNED, i);
        float other = right.getAtIndex(JAVA_FLOAT_UNALIGNED, i);
        target.setAtIndex(JAVA_FLOAT_UNALIGNED, i, Float.isNaN(one) ? other : Math.max(one, other));
      } else {
        return false;
      }
    }
    return true;
  }

  private static MemorySegment from(DeviceMemory memory, long offset) {
    return ((HostMemory) memory).segment().asSlice(offset);
  }
}
