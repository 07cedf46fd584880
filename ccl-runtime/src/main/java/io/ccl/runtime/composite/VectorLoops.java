package io.ccl.runtime.composite;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GE;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.MAX;

import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/**
 * The loops of {@link FusedCodec}, in the Vector API. Load this class only if {@link VectorWarmUp}
 * has found that API. Lengths are multiples of 128. No loop calls a helper, because a vector that
 * crosses a call is allocated. They work on arrays alone: in a JVM that has used several kinds of
 * segment, the same loops on segments are three times slower.
 */
final class VectorLoops {
  private static final VectorShape SHAPE = VectorShape.preferredShape();
  private static final VectorShape HALF =
      VectorShape.forBitSize(Math.max(64, SHAPE.vectorBitSize() / 2));
  private static final VectorSpecies<Float> FLOATS = VectorSpecies.of(float.class, SHAPE);
  private static final VectorSpecies<Integer> INTS = VectorSpecies.of(int.class, SHAPE);
  private static final VectorSpecies<Byte> BYTES = VectorSpecies.of(byte.class, SHAPE);
  private static final VectorSpecies<Byte> HALF_BYTES = VectorSpecies.of(byte.class, HALF);
  private static final VectorSpecies<Short> SHORTS = VectorSpecies.of(short.class, HALF);
  private static final int LANES = FLOATS.length();

  private static final int SIGN = 0x80000000;
  private static final int MAGNITUDE = 0x7fffffff;
  private static final int EXPONENT = 0x7f800000;
  private static final int TOP_HALF = 0xffff0000;

  /** Adding this rounds a small float to an integer, which is then the sum's low bits. */
  private static final float ROUNDER = 0x1.8p23f;

  private static final int ROUNDER_BITS = 0x4b400000;

  private VectorLoops() {}

  static boolean suitHardware() {
    return SHAPE.vectorBitSize() >= 128;
  }

  /** Stores data plus residual in the values, and returns the bits of the greatest magnitude. */
  static int add(float[] data, float[] residual, int at, float[] values, int from, int length) {
    IntVector greatest = IntVector.zero(INTS);
    for (int i = 0; i < length; i += LANES) {
      FloatVector sum =
          FloatVector.fromArray(FLOATS, data, at + i)
              .add(FloatVector.fromArray(FLOATS, residual, at + i));
      sum.intoArray(values, from + i);
      greatest = greatest.max(sum.reinterpretAsInts().and(MAGNITUDE));
    }
    return greatest.reduceLanes(MAX);
  }

  /**
   * Returns the first index whose magnitude's bits reach a bound, or else where the last whole
   * vector ends.
   */
  static int skipBelow(float[] values, int from, int end, int least) {
    int i = from;
    for (; i <= end - LANES; i += LANES) {
      VectorMask<Integer> reached =
          FloatVector.fromArray(FLOATS, values, i)
              .reinterpretAsInts()
              .and(MAGNITUDE)
              .compare(GE, least);
      if (reached.anyTrue()) {
        return i + reached.firstTrue();
      }
    }
    return i;
  }

  static void packBfloat16(
      float[] values, int from, int length, byte[] words, int at, float[] residual) {
    for (int i = 0; i < length; i += LANES) {
      FloatVector value = FloatVector.fromArray(FLOATS, values, from + i);
      IntVector bits = value.reinterpretAsInts();
      IntVector magnitude = bits.and(MAGNITUDE).min(0x7f7f0000);
      IntVector sent =
          magnitude
              .add(0x7fff)
              .add(magnitude.lanewise(LSHR, 16).and(1))
              .and(TOP_HALF)
              .or(bits.and(SIGN));
      value.sub(sent.reinterpretAsFloats()).intoArray(residual, i);
      ByteVector.fromArray(BYTES, words, at + 4 * i)
          .reinterpretAsInts()
          .lanewise(LSHR, 16)
          .or(sent)
          .reinterpretAsBytes()
          .intoArray(words, at + 4 * i);
    }
  }

  /** Adds to the sum, and returns whether all codes were finite. */
  static boolean unpackBfloat16(byte[] words, int at, int shift, float[] sum, int length) {
    IntVector greatest = IntVector.zero(INTS);
    for (int i = 0; i < length; i += LANES) {
      IntVector sent =
          ByteVector.fromArray(BYTES, words, at + 4 * i)
              .reinterpretAsInts()
              .lanewise(LSHL, shift)
              .and(TOP_HALF);
      greatest = greatest.max(sent.and(MAGNITUDE));
      FloatVector.fromArray(FLOATS, sum, i).add(sent.reinterpretAsFloats()).intoArray(sum, i);
    }
    return greatest.reduceLanes(MAX) < EXPONENT;
  }

  /** Rounds as {@code MiniFloat.round} does. */
  static void packFloat16(
      float[] values, int from, int length, byte[] codes, int at, float[] residual) {
    int leastNormal = 113 << 23;
    for (int i = 0; i < length; i += LANES) {
      FloatVector value = FloatVector.fromArray(FLOATS, values, from + i);
      IntVector sign = value.reinterpretAsInts().and(SIGN);
      IntVector magnitude = value.reinterpretAsInts().and(MAGNITUDE).min(0x477fe000);
      IntVector exponent = magnitude.and(EXPONENT).max(leastNormal);
      IntVector rounder = exponent.add(13 << 23);
      FloatVector rounded = magnitude.reinterpretAsFloats().add(rounder.reinterpretAsFloats());
      IntVector sent = rounded.sub(rounder.reinterpretAsFloats()).reinterpretAsInts().or(sign);
      value.sub(sent.reinterpretAsFloats()).intoArray(residual, i);
      IntVector code =
          rounded
              .reinterpretAsInts()
              .sub(rounder)
              .add(exponent.sub(leastNormal).lanewise(LSHR, 13))
              .or(sign.lanewise(LSHR, 16));
      ((ShortVector) code.castShape(SHORTS, 0)).reinterpretAsBytes().intoArray(codes, at + 2 * i);
    }
  }

  /** Adds to the sum, and returns whether all codes were finite. */
  static boolean unpackFloat16(byte[] codes, int at, float[] sum, int length) {
    IntVector greatest = IntVector.zero(INTS);
    for (int i = 0; i < length; i += LANES) {
      IntVector code =
          (IntVector)
              ByteVector.fromArray(HALF_BYTES, codes, at + 2 * i)
                  .reinterpretAsShorts()
                  .castShape(INTS, 0);
      IntVector magnitude = code.and(0x7fff);
      greatest = greatest.max(magnitude);
      // The first is the value if the code is normal, and the second, which is then less, if not.
      FloatVector normal = magnitude.lanewise(LSHL, 13).add(112 << 23).reinterpretAsFloats();
      FloatVector subnormal = normal.add(normal).sub(0x1p-14f);
      IntVector sent =
          normal.reinterpretAsInts().min(subnormal.reinterpretAsInts()).or(code.and(SIGN));
      FloatVector.fromArray(FLOATS, sum, i).add(sent.reinterpretAsFloats()).intoArray(sum, i);
    }
    return greatest.reduceLanes(MAX) < 0x7c00;
  }

  /**
   * Quantizes one run. Returns false if a quotient was a tie, since only a division in doubles can
   * tell which way that one should have gone.
   */
  static boolean packLevels(
      float[] values,
      int from,
      int length,
      float step,
      int limit,
      int width,
      byte[] words,
      int at,
      float[] residual,
      int residualAt) {
    IntVector farthest = IntVector.zero(INTS);
    for (int i = 0; i < length; i += LANES) {
      FloatVector value = FloatVector.fromArray(FLOATS, values, from + i);
      FloatVector quotient = value.div(step);
      FloatVector rounded = quotient.add(ROUNDER);
      farthest =
          farthest.max(rounded.sub(ROUNDER).sub(quotient).reinterpretAsInts().and(MAGNITUDE));
      IntVector level =
          rounded.reinterpretAsInts().max(ROUNDER_BITS - limit).min(ROUNDER_BITS + limit);
      value
          .sub(level.reinterpretAsFloats().sub(ROUNDER).mul(step))
          .intoArray(residual, residualAt + i);
      ByteVector.fromArray(BYTES, words, at + 4 * i)
          .reinterpretAsInts()
          .lanewise(LSHR, width)
          .or(level.lanewise(LSHL, Integer.SIZE - width))
          .reinterpretAsBytes()
          .intoArray(words, at + 4 * i);
    }
    return farthest.reduceLanes(MAX) < Float.floatToRawIntBits(0.5f);
  }

  static void unpackLevels(
      byte[] words, int at, int shift, int width, float step, float[] sum, int from, int length) {
    for (int i = 0; i < length; i += LANES) {
      IntVector level =
          ByteVector.fromArray(BYTES, words, at + 4 * i)
              .reinterpretAsInts()
              .lanewise(LSHL, shift)
              .lanewise(ASHR, Integer.SIZE - width);
      FloatVector.fromArray(FLOATS, sum, from + i)
          .add(((FloatVector) level.convert(I2F, 0)).mul(step))
          .intoArray(sum, from + i);
    }
  }
}
