package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.ElementFormat;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;

/**
 * A tile of float32, or of a small float that is widened on the way in and rounded on the way out.
 */
final class FloatTile extends CompressionTile {
  private static final int EXPONENT = 0x7f800000;
  private static final int EXPONENT_UNIT = 0x00800000;

  private final Staging dataStaging;
  private final Staging residualStaging;
  private final boolean small;
  private final float maxFinite;
  private final float[] values;
  private final float[] stagedResidual;

  FloatTile(DataType<?> type, int capacity) {
    this(new Staging(type, capacity), new Staging(type, capacity));
  }

  private FloatTile(Staging data, Staging residual) {
    super(data.buffer, residual.buffer);
    dataStaging = data;
    residualStaging = residual;
    small = data.format.isSmallFloat();
    maxFinite = (float) data.format.maxFinite();
    values = data.floats;
    stagedResidual = residual.floats;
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
  boolean addResidual() {
    dataStaging.widen(count);
    residualStaging.widen(count);
    for (int i = 0; i < count; i++) {
      values[i] += stagedResidual[i];
    }
    return allFinite();
  }

  @Override
  void set(int index, double value) {
    values[index] = (float) value;
  }

  @Override
  double oldResidual(int index) {
    return stagedResidual[index];
  }

  @Override
  void stageResidual() {
    if (small || !allFinite()) {
      for (int i = 0; i < count; i++) {
        if (Float.isNaN(values[i])) {
          values[i] = 0;
        } else if (Math.abs(values[i]) > maxFinite) {
          values[i] = Math.copySign(maxFinite, values[i]);
        }
      }
    }
    if (small) {
      residualStaging.narrow(values, count);
    } else {
      System.arraycopy(values, 0, stagedResidual, 0, count);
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
    if (small) {
      dataStaging.narrow(values, count);
    } else if (!allFinite()) {
      // Processors produce different NaN bits, but all ranks must get the same.
      for (int i = 0; i < count; i++) {
        values[i] = Float.isNaN(values[i]) ? Float.NaN : values[i];
      }
    }
  }

  /**
   * Branch-free, so that it is vectorised: adding 1 to the exponent carries into the sign bit only
   * for a NaN or an infinity.
   */
  private boolean allFinite() {
    int carries = 0;
    for (int i = 0; i < count; i++) {
      carries |= (Float.floatToRawIntBits(values[i]) & EXPONENT) + EXPONENT_UNIT;
    }
    return carries >= 0;
  }

  /** A buffer of the data's type, and its values as floats. For float32 they are one array. */
  private static final class Staging {
    final ElementFormat format;
    final float[] floats;
    final Buffer<?> buffer;
    // A small float's bits are in the one of these that has its width. The other is empty.
    private final byte[] bytes;
    private final short[] shorts;

    Staging(DataType<?> type, int capacity) {
      format = ElementFormat.of(type);
      floats = new float[capacity];
      bytes = new byte[type.byteSize() == Byte.BYTES ? capacity : 0];
      shorts = new short[type.byteSize() == Short.BYTES ? capacity : 0];
      MemorySegment bits =
          bytes.length > 0 ? MemorySegment.ofArray(bytes) : MemorySegment.ofArray(shorts);
      buffer = Buffer.wrap(type, format.isSmallFloat() ? bits : MemorySegment.ofArray(floats));
    }

    /** Fills the floats from the buffer. Does nothing for float32. */
    void widen(int count) {
      for (int i = 0, end = Math.min(count, bytes.length); i < end; i++) {
        floats[i] = format.widenSmallFloat(bytes[i]);
      }
      for (int i = 0, end = Math.min(count, shorts.length); i < end; i++) {
        floats[i] = format.widenSmallFloat(shorts[i]);
      }
    }

    /** Rounds values into the buffer of a small float. */
    void narrow(float[] values, int count) {
      for (int i = 0, end = Math.min(count, bytes.length); i < end; i++) {
        bytes[i] = (byte) format.narrowSmallFloat(values[i]);
      }
      for (int i = 0, end = Math.min(count, shorts.length); i < end; i++) {
        shorts[i] = (short) format.narrowSmallFloat(values[i]);
      }
    }
  }
}
