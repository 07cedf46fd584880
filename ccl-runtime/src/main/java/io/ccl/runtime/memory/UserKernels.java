package io.ccl.runtime.memory;

import io.ccl.ReduceOp;
import io.ccl.internal.ElementFormat;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;

/** Kernels for a user's operator, which runs on the host whatever the device. */
final class UserKernels extends DeviceKernels {
  private static final int CHUNK = 1024;

  private final DeviceKernels copier;
  private final ElementFormat format;
  private final HostMemory stage = HostMemory.of(MemorySegment.ofArray(new long[CHUNK]));
  // Partial results: the values of integers, or the bits of doubles.
  private final long[] results = new long[CHUNK];

  UserKernels(DeviceKernels copier, ReduceOp op) {
    super(copier.device, op);
    this.copier = copier;
    this.format = ElementFormat.of(type);
  }

  @Override
  public void copy(DeviceMemory target, long to, DeviceMemory source, long from, long count) {
    copier.copy(target, to, source, from, count);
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
      accumulate(left, leftAt + skip, length, true);
      accumulate(right, rightAt + skip, length, false);
      store(target, to + skip, length);
    }
  }

  @Override
  public void fold(
      DeviceMemory target, long to, DeviceMemory source, long from, int operands, long count) {
    for (long done = 0; done < count; done += CHUNK) {
      int length = (int) Math.min(CHUNK, count - done);
      for (int operand = 0; operand < operands; operand++) {
        accumulate(source, from + (operand * count + done) * type.byteSize(), length, operand == 0);
      }
      store(target, to + done * type.byteSize(), length);
    }
  }

  private void accumulate(DeviceMemory source, long from, int length, boolean first) {
    copier.copy(stage, 0, source, from, length);
    MemorySegment elements = stage.segment();
    if (type.isFloatingPoint()) {
      DoubleBinaryOperator function = Objects.requireNonNull(op.floatingPointFunction());
      boolean inFloats = format.accumulator() == ElementFormat.FLOAT32;
      for (int i = 0; i < length; i++) {
        double value = format.toDouble(format.getBits(elements, i));
        double result =
            first ? value : function.applyAsDouble(Double.longBitsToDouble(results[i]), value);
        results[i] = Double.doubleToLongBits(inFloats ? (float) result : result);
      }
    } else {
      LongBinaryOperator function = Objects.requireNonNull(op.integerFunction());
      for (int i = 0; i < length; i++) {
        long value = format.toLong(format.getBits(elements, i));
        results[i] = first ? value : format.toLong(function.applyAsLong(results[i], value));
      }
    }
  }

  private void store(DeviceMemory target, long to, int length) {
    for (int i = 0; i < length; i++) {
      long bits =
          type.isFloatingPoint()
              ? format.fromDouble(Double.longBitsToDouble(results[i]))
              : results[i];
      format.setBits(stage.segment(), i, bits);
    }
    copier.copy(target, to, stage, 0, length);
  }
}
