package io.ccl.internal;

/** Converts the two 8-bit floating-point types, as the Open Compute Project defines them. */
public final class Float8 {
  private static final int SIGN = 0x80;
  private static final int E4M3_NAN = 0x7f;
  private static final int E5M2_INFINITY = 0x7c;
  private static final int E5M2_NAN = 0x7e;

  /** The bits of 2^20, which overflows both types and which {@link MiniFloat#round} accepts. */
  private static final int TOO_LARGE = 0x49800000;

  private static final float[] E4M3_VALUES = new float[1 << Byte.SIZE];

  static {
    for (int code = 0; code <= E4M3_NAN; code++) {
      E4M3_VALUES[code] = code == E4M3_NAN ? Float.NaN : MiniFloat.E4M3.valueOf(code);
      E4M3_VALUES[code | SIGN] = -E4M3_VALUES[code];
    }
  }

  private Float8() {}

  public static float fromE4m3(byte bits) {
    return E4M3_VALUES[Byte.toUnsignedInt(bits)];
  }

  /** E5M2 is the upper half of a float16. */
  public static float fromE5m2(byte bits) {
    return Float.float16ToFloat((short) (bits << Byte.SIZE));
  }

  public static byte toE4m3(float value) {
    int bits = Float.floatToRawIntBits(value);
    int code = MiniFloat.E4M3.round(magnitude(bits));
    return (byte) (code < E4M3_NAN ? code | sign(bits) : E4M3_NAN);
  }

  public static byte toE5m2(float value) {
    int bits = Float.floatToRawIntBits(value);
    int code = Math.min(MiniFloat.E5M2.round(magnitude(bits)), E5M2_INFINITY);
    return (byte) (Float.isNaN(value) ? E5M2_NAN : code | sign(bits));
  }

  private static int magnitude(int floatBits) {
    return Math.min(floatBits & Integer.MAX_VALUE, TOO_LARGE);
  }

  private static int sign(int floatBits) {
    return (floatBits >>> (Float.SIZE - Byte.SIZE)) & SIGN;
  }
}
