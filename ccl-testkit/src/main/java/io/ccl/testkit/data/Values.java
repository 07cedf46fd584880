package io.ccl.testkit.data;

/** The kinds of test data. In each, elements differ by rank and by index. */
public enum Values {
  /** Whole numbers from 1 to 10, any two of which combine with no overflow or rounding. */
  PLAIN,
  /** Any integers; floats whose 32-bit reduction is exact, so that order does not matter. */
  EXACT,
  /**
   * As {@link #EXACT}, mixed with extremes, NaNs, infinities, signed zeros, and values whose sum is
   * wrong if it is accumulated in 16 bits.
   */
  SPECIAL,
  /** Any integers; finite floats whose reduction depends on order. */
  ROUGH,
  /** Any bits, with subnormals and NaNs of any payload. */
  RAW
}
