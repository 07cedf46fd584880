package io.ccl.internal.compression;

import static io.ccl.internal.compression.BlockScaled.ROUNDER;
import static java.lang.Float.intBitsToFloat;

import io.ccl.Compressor;
import io.ccl.internal.ElementFormat;
import io.ccl.internal.FloatBits;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The codec of {@link BlockScaled} for data that is computed in floats. */
final class ScaledFloats extends PackedCodec {
  /** Adding and subtracting this rounds a small float to an integer, ties to even. */
  private static final float INTEGER_OFFSET = 0x1.8p23f;

  /** The least positive E4M3 number. All others are multiples of it. */
  private static final float E4M3_UNIT = 0x1p-9f;

  private static final int LANES = 16;

  private final BlockScaled scheme;
  private final float[] runSteps;

  /** Each value's step in the current part, so that one loop can span many runs. */
  private final float[] steps = new float[WORDS];

  private final float[] levels = new float[WORDS];
  private final int[] codes = new int[WORDS];
  private final FloatBits scratch = new FloatBits();

  ScaledFloats(BlockScaled scheme) {
    super(scheme.codeBits());
    this.scheme = scheme;
    this.runSteps = new float[Compressor.BLOCK_ELEMENTS / scheme.run()];
  }

  @Override
  public Compressor compressor() {
    return scheme;
  }

  @Override
  public int maxPayloadBytes(int count) {
    return Math.ceilDiv(count, scheme.run()) * Float.BYTES + super.maxPayloadBytes(count);
  }

  @Override
  public void encodeAndSubtract(float[] values, int count, ByteBuffer payload) {
    for (int from = 0; from < count; from += WORDS) {
      int length = Math.min(WORDS, count - from);
      findMaxima(values, from, length);
      for (int at = 0; at < length; at += scheme.run()) {
        float step = (float) scheme.step(greatestOfRun(at), ElementFormat.FLOAT32);
        payload.putFloat(step);
        // The values of such a run are so small that dividing them by 1 gives level 0.
        runSteps[(from + at) / scheme.run()] = step == 0 ? 1 : step;
      }
    }
    super.encodeAndSubtract(values, count, payload);
  }

  @Override
  int readHeader(ByteBuffer payload, int count) {
    int at = payload.position();
    for (int run = 0; run * scheme.run() < count; run++, at += Float.BYTES) {
      runSteps[run] = (float) scheme.checkStep(payload.getFloat(at), ElementFormat.FLOAT32);
    }
    return at;
  }

  @Override
  void pack(float[] values, int from, int length, int[] words) {
    spreadSteps(from, length);
    if (scheme.isFloat()) {
      divide(values, steps, levels, length);
      scratch.load(levels, 0, length);
      roundSubnormals(levels, codes, length);
      roundToE4m3(scratch.bits, codes, length);
      append(codes, Byte.SIZE, words, length);
      decodeE4m3(codes, length);
    } else {
      divideAndRound(values, steps, levels, length);
      toIntegers(levels, scheme.greatestLevel(), codes, length);
      append(codes, scheme.codeBits(), words, length);
    }
    addScaled(values, codes, -unit(), steps, length);
  }

  @Override
  int unpack(int[] words, int shift, float[] sum, int from, int length) {
    spreadSteps(from, length);
    int spare = Integer.SIZE - scheme.codeBits();
    for (int i = 0; i < length; i++) {
      codes[i] = (words[i] << shift) >> spare;
    }
    int flags = scheme.isFloat() ? decodeE4m3(codes, length) : 0;
    addScaled(sum, codes, unit(), steps, length);
    return flags;
  }

  /** Returns the level of the integer 1 in {@link #codes}, once they are decoded. */
  private float unit() {
    return scheme.isFloat() ? E4M3_UNIT : 1;
  }

  private void spreadSteps(int from, int length) {
    for (int done = 0, run = from / scheme.run(); done < length; run++) {
      int end = Math.min(length, (run + 1) * scheme.run() - from);
      Arrays.fill(steps, done, end, runSteps[run]);
      done = end;
    }
  }

  /**
   * Leaves at each index the greatest magnitude among 8 values that are {@link #LANES} apart. Two
   * long loops are faster than a short one for each run.
   */
  private void findMaxima(float[] values, int from, int length) {
    int[] bits = scratch.bits;
    scratch.load(values, from, length);
    Arrays.fill(bits, length, WORDS, 0);
    for (int i = 0; i < WORDS - 4 * LANES; i++) {
      bits[i] = Math.max(bits[i] & MAGNITUDE, bits[i + 4 * LANES] & MAGNITUDE);
    }
    for (int i = 0; i < WORDS - 7 * LANES; i++) {
      bits[i] =
          Math.max(
              Math.max(bits[i], bits[i + LANES]),
              Math.max(bits[i + 2 * LANES], bits[i + 3 * LANES]));
    }
  }

  private float greatestOfRun(int start) {
    int greatest = 0;
    for (int at = start; at < start + scheme.run(); at += 8 * LANES) {
      for (int i = 0; i < LANES; i++) {
        greatest = Math.max(greatest, scratch.bits[at + i]);
      }
    }
    return intBitsToFloat(greatest);
  }

  /** It divides in doubles, because a float quotient could round a near tie to a tie. */
  private static void divideAndRound(float[] values, float[] steps, float[] levels, int length) {
    for (int i = 0; i < length; i++) {
      levels[i] = (float) (((double) values[i] / (double) steps[i] + ROUNDER) - ROUNDER);
    }
  }

  private static void divide(float[] values, float[] steps, float[] levels, int length) {
    for (int i = 0; i < length; i++) {
      levels[i] = values[i] / steps[i];
    }
  }

  private static void toIntegers(float[] levels, int limit, int[] codes, int length) {
    for (int i = 0; i < length; i++) {
      codes[i] = Math.max(-limit, Math.min(limit, (int) levels[i]));
    }
  }

  /**
   * Gives the right code for a level below the least normal number, and that number's otherwise.
   */
  private static void roundSubnormals(float[] levels, int[] codes, int length) {
    for (int i = 0; i < length; i++) {
      codes[i] =
          Math.min(8, (int) ((Math.abs(levels[i]) / E4M3_UNIT + INTEGER_OFFSET) - INTEGER_OFFSET));
    }
  }

  /**
   * Rounds away 20 bits and changes the bias. For a subnormal, that gives no more than its code.
   */
  private static void roundToE4m3(int[] bits, int[] codes, int length) {
    for (int i = 0; i < length; i++) {
      int magnitude = bits[i] & MAGNITUDE;
      int normal = ((magnitude + 0x7ffff + ((magnitude >>> 20) & 1)) >>> 20) - (120 << 3);
      codes[i] = Math.min(0x7e, Math.max(codes[i], normal)) | ((bits[i] >> 31) << 7);
    }
  }

  /**
   * Replaces sign-extended codes by their multiples of {@link #E4M3_UNIT}, and returns a negative
   * number if one is NaN.
   */
  private static int decodeE4m3(int[] codes, int length) {
    int flags = 0;
    for (int i = 0; i < length; i++) {
      flags |= 0x7e - (codes[i] & 0x7f);
    }
    for (int i = 0; i < length; i++) {
      int magnitude = codes[i] & 0x7f;
      int sign = codes[i] >> 31;
      int exponent = Math.max((magnitude >> 3) - 1, 0);
      codes[i] = (((magnitude - (exponent << 3)) << exponent) ^ sign) - sign;
    }
    return flags;
  }

  private static void append(int[] codes, int width, int[] words, int length) {
    for (int i = 0; i < length; i++) {
      words[i] = (words[i] >>> width) | (codes[i] << (Integer.SIZE - width));
    }
  }

  private static void addScaled(float[] sum, int[] codes, float unit, float[] steps, int length) {
    for (int i = 0; i < length; i++) {
      sum[i] += (float) codes[i] * unit * steps[i];
    }
  }
}
