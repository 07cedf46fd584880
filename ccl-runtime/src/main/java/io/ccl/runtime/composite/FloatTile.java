package io.ccl.runtime.composite;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.ElementFormat;
import io.ccl.internal.FloatBits;
import io.ccl.internal.FloatCodec;
import io.ccl.internal.SearchableBlock;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;

/**
 * A tile of float32, or of a small float that is widened on the way in and rounded on the way out.
 */
final class FloatTile extends CompressionTile implements SearchableBlock {
  private final Staging dataStaging;
  private final Staging residualStaging;
  private final boolean small;
  private final float maxFinite;
  private final float[] values;
  private final float[] stagedResidual;
  private final FloatBits bits = new FloatBits();

  /** False if no value is NaN, and, for a residual, none is infinite. It saves a pass to check. */
  private boolean unchecked;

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
    unchecked |= !Float.isFinite(values[index]);
  }

  @Override
  public void get(int from, float[] target, int offset, int length) {
    System.arraycopy(
        values, Objects.checkFromIndexSize(from, length, count), target, offset, length);
  }

  @Override
  public void get(int from, double[] target, int offset, int length) {
    Objects.checkFromIndexSize(from, length, count);
    for (int i = 0; i < length; i++) {
      target[offset + i] = values[from + i];
    }
  }

  @Override
  public void add(int from, float[] terms, int offset, int length) {
    Objects.checkFromIndexSize(from, length, count);
    float factor = sign;
    unchecked = true;
    // The JIT compiler vectorises a loop over two float arrays only if it has a single index.
    if (from == offset) {
      for (int i = from; i < from + length; i++) {
        values[i] += factor * terms[i];
      }
    } else {
      for (int i = 0; i < length; i++) {
        values[from + i] += factor * terms[offset + i];
      }
    }
  }

  @Override
  void encodeAndSubtract(Compressor.Codec codec, ByteBuffer payload) {
    if (codec instanceof FloatCodec direct) {
      direct.encodeAndSubtract(values, count, payload);
    } else {
      super.encodeAndSubtract(codec, payload);
    }
  }

  @Override
  public int next(int from, double least) {
    float nearest = (float) least;
    float bound = nearest < least ? Math.nextUp(nearest) : nearest;
    int index =
        VectorWarmUp.isWarm()
            ? VectorLoops.skipBelow(values, from, count, Float.floatToRawIntBits(bound))
            : from;
    while (index < count && Math.abs(values[index]) < bound) {
      index++;
    }
    return index;
  }

  /** Returns the array of values, for the caller to fill with a whole block of finite ones. */
  float[] fillFinite() {
    count = Compressor.BLOCK_ELEMENTS;
    unchecked = false;
    return values;
  }

  void addPayload(FloatCodec codec, ByteBuffer payload) {
    codec.decodeAndAdd(payload, values, count);
  }

  @Override
  void takeInput() {
    dataStaging.widen(count);
    unchecked = true;
  }

  @Override
  boolean addResidual() {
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
    if (small || (unchecked && !allFinite())) {
      for (int i = 0; i < count; i++) {
        if (Float.isNaN(values[i])) {
          values[i] = 0;
        } else if (Math.abs(values[i]) > maxFinite) {
          values[i] = Math.copySign(maxFinite, values[i]);
        }
      }
    }
    if (small) {
      dataStaging.narrow(values, count);
    }
  }

  @Override
  void clear() {
    Arrays.fill(values, 0, count, 0);
    unchecked = false;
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
    } else if (unchecked && !allFinite()) {
      // Processors produce different NaN bits, but all ranks must get the same.
      for (int i = 0; i < count; i++) {
        values[i] = Float.isNaN(values[i]) ? Float.NaN : values[i];
      }
    }
  }

  @Override
  boolean allFinite() {
    unchecked = !bits.allFinite(values, count);
    return !unchecked;
  }

  /** A buffer of the data's type, and its values as floats. For float32 they are one array. */
  private static final class Staging {
    final ElementFormat format;
    final float[] floats;
    final Buffer<?> buffer;
    // The bits of 16-bit floats. It is empty for float32.
    private final short[] shorts;

    Staging(DataType<?> type, int capacity) {
      format = ElementFormat.of(type);
      floats = new float[capacity];
      shorts = new short[type.byteSize() == Short.BYTES ? capacity : 0];
      buffer =
          Buffer.wrap(
              type,
              format.isSmallFloat()
                  ? MemorySegment.ofArray(shorts)
                  : MemorySegment.ofArray(floats));
    }

    /** Fills the floats from the buffer. Does nothing for float32. */
    void widen(int count) {
      for (int i = 0, end = Math.min(count, shorts.length); i < end; i++) {
        floats[i] = format.widenSmallFloat(shorts[i]);
      }
    }

    /** Rounds values into the buffer of a small float. */
    void narrow(float[] values, int count) {
      for (int i = 0, end = Math.min(count, shorts.length); i < end; i++) {
        shorts[i] = (short) format.narrowSmallFloat(values[i]);
      }
    }
  }
}
