package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;
import static io.ccl.internal.ElementFormat.FLOAT32;

import io.ccl.Compressor;
import io.ccl.internal.FloatBits;
import io.ccl.internal.compression.BlockScaled;
import io.ccl.internal.compression.Rounding;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Encodes and decodes whole blocks of float32 in host memory, in parts that fit the first-level
 * cache. It reads the data and the residual once, and writes the residual and the result once. Its
 * payloads and results are those of the compressors' own codecs, which serve every other case.
 */
@SuppressWarnings("ByteBufferBackingArray") // Each payload wraps a whole array.
final class FusedCodec {
  /** The values of a part, in the layout that {@code PackedCodec} describes. */
  private static final int PART = FloatBits.LENGTH;

  private static final ValueLayout FLOAT = ValueLayout.JAVA_FLOAT_UNALIGNED;
  private static final int INFINITY_BITS = 0x7f800000;

  private final float[] sum = new float[PART];
  private final float[] dataPart = new float[PART];
  private final float[] residualPart = new float[PART];
  private final int[] greatest = new int[BLOCK_ELEMENTS / BlockScaled.INT4.run()];

  private final int length;

  FusedCodec() {
    this(BLOCK_ELEMENTS);
  }

  /** Makes one that works only on the start of each block, for warming up. */
  FusedCodec(int length) {
    this.length = length;
  }

  static boolean handles(Compressor compressor) {
    return compressor.equals(Rounding.BFLOAT16)
        || compressor.equals(Rounding.FLOAT16)
        || (compressor instanceof BlockScaled scaled && !scaled.isFloat());
  }

  /**
   * Stores a block's data plus residual in the values, and returns whether all are finite.
   *
   * @param next the compressor that {@link #encode} will be given, if it is called
   */
  boolean add(
      MemorySegment data,
      long dataAt,
      MemorySegment residual,
      long residualAt,
      float[] values,
      @Nullable Compressor next) {
    int run = next instanceof BlockScaled scaled ? scaled.run() : PART;
    int most = 0;
    for (int index = 0, from = 0; from < length; from += PART) {
      MemorySegment.copy(data, FLOAT, dataAt + 4L * from, dataPart, 0, PART);
      MemorySegment.copy(residual, FLOAT, residualAt + 4L * from, residualPart, 0, PART);
      for (int at = 0; at < PART; at += run, index++) {
        greatest[index] = VectorLoops.add(dataPart, residualPart, at, values, from + at, run);
        most = Math.max(most, greatest[index]);
      }
    }
    return most < INFINITY_BITS;
  }

  /** Writes the payload of what {@link #add} stored, from an index on, and the new residual. */
  void encode(
      Compressor compressor,
      float[] values,
      ByteBuffer payload,
      int start,
      MemorySegment residual,
      long residualAt) {
    boolean half = compressor.equals(Rounding.FLOAT16);
    for (int from = 0; from < length; from += PART) {
      if (compressor instanceof BlockScaled scaled) {
        packLevels(scaled, values, from, payload, start);
      } else if (half) {
        VectorLoops.packFloat16(
            values, from, PART, payload.array(), start + 2 * from, residualPart);
      } else {
        VectorLoops.packBfloat16(
            values, from, PART, payload.array(), start + wordsAt(from, Short.SIZE), residualPart);
      }
      MemorySegment.copy(residualPart, 0, residual, FLOAT, residualAt + 4L * from, PART);
    }
  }

  /**
   * Stores the sum of payloads, divided by a number, in the output. Returns false, perhaps having
   * written part of it, if a payload is malformed.
   */
  boolean decode(
      Compressor compressor,
      ByteBuffer payloads,
      int[] starts,
      int divisor,
      MemorySegment output,
      long outputAt) {
    boolean half = compressor.equals(Rounding.FLOAT16);
    boolean valid = true;
    for (int from = 0; from < length; from += PART) {
      Arrays.fill(sum, 0);
      for (int start : starts) {
        if (compressor instanceof BlockScaled scaled) {
          valid &= unpackLevels(scaled, from, payloads, start);
        } else if (half) {
          valid &= VectorLoops.unpackFloat16(payloads.array(), start + 2 * from, sum, PART);
        } else {
          valid &=
              VectorLoops.unpackBfloat16(
                  payloads.array(),
                  start + wordsAt(from, Short.SIZE),
                  shift(from, Short.SIZE),
                  sum,
                  PART);
        }
      }
      if (divisor != 1) {
        divide(sum, divisor);
      }
      MemorySegment.copy(sum, 0, output, FLOAT, outputAt + 4L * from, PART);
    }
    return valid;
  }

  private void packLevels(
      BlockScaled scheme, float[] values, int from, ByteBuffer payload, int start) {
    int run = scheme.run();
    int words = start + stepBytes(scheme) + wordsAt(from, scheme.codeBits());
    for (int i = 0, index = from / run; i < PART; i += run, index++) {
      float step = (float) scheme.step(Float.intBitsToFloat(greatest[index]), FLOAT32);
      payload.putFloat(start + Float.BYTES * index, step);
      step = step == 0 ? 1 : step;
      if (!VectorLoops.packLevels(
          values,
          from + i,
          run,
          step,
          scheme.greatestLevel(),
          scheme.codeBits(),
          payload.array(),
          words + 4 * i,
          residualPart,
          i)) {
        packExactly(scheme, values, from + i, step, payload, words + 4 * i, i);
      }
    }
  }

  /** Replaces the levels that were just packed for a run, dividing in doubles. */
  private void packExactly(
      BlockScaled scheme,
      float[] values,
      int from,
      float step,
      ByteBuffer payload,
      int words,
      int at) {
    int limit = scheme.greatestLevel();
    for (int i = 0; i < scheme.run(); i++) {
      int level = Math.clamp((long) Math.rint((double) values[from + i] / step), -limit, limit);
      int earlier = payload.getInt(words + 4 * i) & (-1 >>> scheme.codeBits());
      payload.putInt(words + 4 * i, earlier | (level << (Integer.SIZE - scheme.codeBits())));
      residualPart[at + i] = values[from + i] - (float) level * step;
    }
  }

  private boolean unpackLevels(BlockScaled scheme, int from, ByteBuffer payloads, int start) {
    int run = scheme.run();
    int width = scheme.codeBits();
    int words = start + stepBytes(scheme) + wordsAt(from, width);
    int shift = shift(from, width);
    boolean valid = true;
    for (int i = 0, index = from / run; i < PART; i += run, index++) {
      float step = payloads.getFloat(start + Float.BYTES * index);
      valid &= scheme.isStep(step, FLOAT32);
      VectorLoops.unpackLevels(payloads.array(), words + 4 * i, shift, width, step, sum, i, run);
    }
    return valid;
  }

  private static void divide(float[] values, int divisor) {
    for (int i = 0; i < values.length; i++) {
      values[i] /= (float) divisor;
    }
  }

  private static int stepBytes(BlockScaled scheme) {
    return BLOCK_ELEMENTS / scheme.run() * Float.BYTES;
  }

  /** Returns where the words start that hold the part which starts at this value. */
  private static int wordsAt(int from, int width) {
    return from / PART * width / Integer.SIZE * PART * Integer.BYTES;
  }

  /** Returns the shift to the left that puts a part's code in the top bits of its word. */
  private static int shift(int from, int width) {
    return Integer.SIZE - width - from / PART * width % Integer.SIZE;
  }
}
