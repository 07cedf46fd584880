package io.ccl.internal;

/**
 * Converts the finite magnitudes of a floating-point format that has fewer exponent bits than
 * {@code float}. A <em>code</em> is such a number's bits without the sign.
 *
 * @param maxCode the code of the greatest finite number
 */
public record MiniFloat(int fractionBits, int bias, int maxCode) {
  public static final MiniFloat E4M3 = new MiniFloat(3, 7, 0x7e);
  public static final MiniFloat E5M2 = new MiniFloat(2, 15, 0x7b);

  private static final int FLOAT_FRACTION_BITS = 23;
  private static final int FLOAT_BIAS = 127;
  private static final int FLOAT_EXPONENT = 0x7f800000;

  /**
   * Returns the nearest code, ties to even. It is above {@link #maxCode} if the number overflows.
   *
   * @param magnitude the bits of a {@code float} from 0 to 2^100
   */
  public int round(int magnitude) {
    int dropped = FLOAT_FRACTION_BITS - fractionBits;
    int leastNormal = (FLOAT_BIAS + 1 - bias) << FLOAT_FRACTION_BITS;
    int exponent = Math.max(magnitude & FLOAT_EXPONENT, leastNormal);
    // The last bit of this float has the value of the code's last bit, so adding it rounds.
    int rounder = exponent + (dropped << FLOAT_FRACTION_BITS);
    float sum = Float.intBitsToFloat(magnitude) + Float.intBitsToFloat(rounder);
    return Float.floatToRawIntBits(sum) - rounder + ((exponent - leastNormal) >> dropped);
  }

  /** Returns the value of a code, exactly. */
  public float valueOf(int code) {
    int exponent = Math.max(code >> fractionBits, 1);
    int significand = code - ((exponent - 1) << fractionBits);
    int unit = (exponent + FLOAT_BIAS - bias - fractionBits) << FLOAT_FRACTION_BITS;
    return (float) significand * Float.intBitsToFloat(unit);
  }
}
