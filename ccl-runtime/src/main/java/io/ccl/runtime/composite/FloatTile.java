package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.DataType.BFloat16;
import io.ccl.DataType.Float16;
import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;

/**
 * A tile of float32, or of a 16-bit type that is widened on the way in and rounded on the way out.
 */
final class FloatTile extends CompressionTile {
  private static final int EXPONENT = 0x7f800000;
  private static final int EXPONENT_UNIT = 0x00800000;

  private final boolean narrow;
  private final boolean brain;
  private final float greatest;
  private final float[] values;
  private final float[] kept;
  private final short[] narrowValues;
  private final short[] narrowKept;
  private final Buffer<?> data;
  private final Buffer<?> residual;

  FloatTile(DataType<?> type, int capacity) {
    super(capacity);
    narrow = type != DataType.FLOAT32;
    brain = type == DataType.BFLOAT16;
    greatest = narrow ? widen((short) (brain ? 0x7f7f : 0x7bff)) : Float.MAX_VALUE;
    values = new float[capacity];
    kept = new float[capacity];
    narrowValues = new short[narrow ? capacity : 0];
    narrowKept = new short[narrow ? capacity : 0];
    data =
        Buffer.wrap(
            type, narrow ? MemorySegment.ofArray(narrowValues) : MemorySegment.ofArray(values));
    residual =
        Buffer.wrap(type, narrow ? MemorySegment.ofArray(narrowKept) : MemorySegment.ofArray(kept));
  }

  @Override
  public double get(int index) {
    return values[Objects.checkIndex(index, count)];
  }

  @Override
  public void add(int index, double value) {
    values[Objects.checkIndex(index, count)] += sign * (float) value;
  }

  @Override
  Buffer<?> data() {
    return data;
  }

  @Override
  Buffer<?> residual() {
    return residual;
  }

  @Override
  boolean addResidual() {
    if (narrow) {
      for (int i = 0; i < count; i++) {
        values[i] = widen(narrowValues[i]);
        kept[i] = widen(narrowKept[i]);
      }
    }
    for (int i = 0; i < count; i++) {
      values[i] += kept[i];
    }
    return allFinite();
  }

  @Override
  void set(int index, double value) {
    values[index] = (float) value;
  }

  @Override
  double oldResidual(int index) {
    return kept[index];
  }

  @Override
  void stageResidual() {
    if (narrow || !allFinite()) {
      for (int i = 0; i < count; i++) {
        if (Float.isNaN(values[i])) {
          values[i] = 0;
        } else if (Math.abs(values[i]) > greatest) {
          values[i] = Math.copySign(greatest, values[i]);
        }
      }
    }
    if (narrow) {
      roundInto(narrowKept);
    } else {
      System.arraycopy(values, 0, kept, 0, count);
    }
  }

  @Override
  void clear() {
    Arrays.fill(values, 0, count, 0);
  }

  @Override
  void stageResult(int divisor) {
    if (divisor != 1) {
      for (int i = 0; i < count; i++) {
        values[i] /= (float) divisor;
      }
    }
    if (narrow) {
      roundInto(narrowValues);
    } else if (!allFinite()) {
      // Processors differ in the NaN that they make, and ranks must not.
      for (int i = 0; i < count; i++) {
        values[i] = Float.isNaN(values[i]) ? Float.NaN : values[i];
      }
    }
  }

  /**
   * Has no branch, so that it is vectorised: only an exponent of all ones carries into the sign.
   */
  private boolean allFinite() {
    int carries = 0;
    for (int i = 0; i < count; i++) {
      carries |= (Float.floatToRawIntBits(values[i]) & EXPONENT) + EXPONENT_UNIT;
    }
    return carries >= 0;
  }

  private float widen(short bits) {
    return brain ? BFloat16.toFloat(bits) : Float16.toFloat(bits);
  }

  private void roundInto(short[] target) {
    for (int i = 0; i < count; i++) {
      target[i] = brain ? BFloat16.fromFloat(values[i]) : Float16.fromFloat(values[i]);
    }
  }
}
