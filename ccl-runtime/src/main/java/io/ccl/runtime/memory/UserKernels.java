package io.ccl.runtime.memory;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;

/** Kernels for a user's operator, which runs on the host whatever the device. */
final class UserKernels extends DeviceKernels {
  private static final int CHUNK = 1024;

  private final DeviceKernels copies;
  private final HostMemory stage = HostMemory.of(MemorySegment.ofArray(new long[CHUNK]));
  // Running results: integers widened, or the bits of doubles.
  private final long[] results = new long[CHUNK];

  UserKernels(DeviceKernels copies, ReduceOp op) {
    super(copies.device, op);
    this.copies = copies;
  }

  @Override
  public void copy(DeviceMemory target, long to, DeviceMemory source, long from, long count) {
    copies.copy(target, to, source, from, count);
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
    for (long done = 0; done < count; done += CHUNK) {
      int length = (int) Math.min(CHUNK, count - done);
      long skip = done * type.byteSize();
      absorb(left, leftAt + skip, length, true);
      absorb(right, rightAt + skip, length, false);
      store(target, to + skip, length);
    }
  }

  @Override
  public void fold(
      DeviceMemory target, long to, DeviceMemory source, long from, int operands, long count) {
    for (long done = 0; done < count; done += CHUNK) {
      int length = (int) Math.min(CHUNK, count - done);
      for (int operand = 0; operand < operands; operand++) {
        absorb(source, from + (operand * count + done) * type.byteSize(), length, operand == 0);
      }
      store(target, to + done * type.byteSize(), length);
    }
  }

  private void absorb(DeviceMemory source, long from, int length, boolean first) {
    copies.copy(stage, 0, source, from, length);
    MemorySegment elements = stage.segment();
    if (type.isFloatingPoint()) {
      DoubleBinaryOperator function = Objects.requireNonNull(op.floatingPointFunction());
      for (int i = 0; i < length; i++) {
        double value = HostElements.getFloatingPoint(type, elements, i);
        double result =
            first ? value : function.applyAsDouble(Double.longBitsToDouble(results[i]), value);
        results[i] = Double.doubleToLongBits(type == DataType.FLOAT64 ? result : (float) result);
      }
    } else {
      LongBinaryOperator function = Objects.requireNonNull(op.integerFunction());
      for (int i = 0; i < length; i++) {
        long value = HostElements.getInteger(type, elements, i);
        results[i] =
            first ? value : HostElements.cut(type, function.applyAsLong(results[i], value));
      }
    }
  }

  private void store(DeviceMemory target, long to, int length) {
    for (int i = 0; i < length; i++) {
      if (type.isFloatingPoint()) {
        HostElements.setFloatingPoint(
            type, stage.segment(), i, Double.longBitsToDouble(results[i]));
      } else {
        HostElements.setBits(type, stage.segment(), i, results[i]);
      }
    }
    copies.copy(target, to, stage, 0, length);
  }
}
