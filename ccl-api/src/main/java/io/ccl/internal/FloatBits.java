package io.ccl.internal;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A short array for the bits of floats. The JIT compiler does not vectorise a loop that calls
 * {@link Float#floatToRawIntBits} or its inverse, so this converts by bulk copies.
 */
public final class FloatBits {
  /** Few enough that several such arrays stay in the first-level cache. */
  public static final int LENGTH = 1024;

  private static final int EXPONENT = 0x7f800000;
  private static final int EXPONENT_UNIT = 0x00800000;

  public final int[] bits = new int[LENGTH];
  private final MemorySegment segment = MemorySegment.ofArray(bits);

  public void load(float[] source, int from, int length) {
    MemorySegment.copy(source, from, segment, ValueLayout.JAVA_FLOAT, 0, length);
  }

  public void store(float[] target, int length) {
    MemorySegment.copy(segment, ValueLayout.JAVA_FLOAT, 0, target, 0, length);
  }

  /** Returns whether the first values of an array of any length are all finite. */
  public boolean allFinite(float[] values, int count) {
    int carries = 0;
    for (int from = 0; from < count; from += LENGTH) {
      int length = Math.min(LENGTH, count - from);
      load(values, from, length);
      carries |= carries(bits, length);
    }
    return carries >= 0;
  }

  /** Only the exponent of a NaN or an infinity carries into the sign bit when 1 is added. */
  private static int carries(int[] bits, int length) {
    int carries = 0;
    for (int i = 0; i < length; i++) {
      carries |= (bits[i] & EXPONENT) + EXPONENT_UNIT;
    }
    return carries;
  }
}
