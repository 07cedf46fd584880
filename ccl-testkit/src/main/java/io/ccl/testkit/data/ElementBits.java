package io.ccl.testkit.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.ccl.DataType;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Reads, writes and converts elements of the {@link #TYPES} as their bits, zero-extended to a
 * {@code long}.
 */
public final class ElementBits {
  /** The types that every backend has. {@link OptionalTypes} covers the rest. */
  public static final List<DataType<?>> TYPES =
      DataType.values().subList(0, DataType.FLOAT64.code() + 1);

  private ElementBits() {}

  public static long get(DataType<?> type, MemorySegment segment, long index) {
    return switch (type.byteSize()) {
      case 1 -> Byte.toUnsignedLong(segment.get(JAVA_BYTE, index));
      case 2 -> Short.toUnsignedLong(segment.getAtIndex(JAVA_SHORT_UNALIGNED, index));
      case 4 -> Integer.toUnsignedLong(segment.getAtIndex(JAVA_INT_UNALIGNED, index));
      default -> segment.getAtIndex(JAVA_LONG_UNALIGNED, index);
    };
  }

  public static void set(DataType<?> type, MemorySegment segment, long index, long bits) {
    switch (type.byteSize()) {
      case 1 -> segment.set(JAVA_BYTE, index, (byte) bits);
      case 2 -> segment.setAtIndex(JAVA_SHORT_UNALIGNED, index, (short) bits);
      case 4 -> segment.setAtIndex(JAVA_INT_UNALIGNED, index, (int) bits);
      default -> segment.setAtIndex(JAVA_LONG_UNALIGNED, index, bits);
    }
  }

  /** Returns a segment over a new Java array of the primitive type that holds such elements. */
  public static MemorySegment array(DataType<?> type, long count) {
    int length = Math.toIntExact(count);
    if (type == DataType.FLOAT32) {
      return MemorySegment.ofArray(new float[length]);
    }
    if (type == DataType.FLOAT64) {
      return MemorySegment.ofArray(new double[length]);
    }
    return switch (type.byteSize()) {
      case 1 -> MemorySegment.ofArray(new byte[length]);
      case 2 -> MemorySegment.ofArray(new short[length]);
      case 4 -> MemorySegment.ofArray(new int[length]);
      default -> MemorySegment.ofArray(new long[length]);
    };
  }

  /** Keeps the low bits that fit the type. */
  public static long truncate(DataType<?> type, long value) {
    return value & (-1L >>> unusedBits(type));
  }

  /** Returns an integer element's value: sign-extended unless the type is unsigned. */
  static long widen(DataType<?> type, long bits) {
    return type.isUnsigned() ? bits : bits << unusedBits(type) >> unusedBits(type);
  }

  static long topBit(DataType<?> type) {
    return Long.MIN_VALUE >>> unusedBits(type);
  }

  /**
   * Returns the number of bits in a floating-point type's significand, including the implicit one.
   */
  static int precision(DataType<?> type) {
    return switch (type.byteSize()) {
      case 2 -> type == DataType.FLOAT16 ? 11 : 8;
      case 4 -> 24;
      default -> 53;
    };
  }

  public static double toDouble(DataType<?> type, long bits) {
    return switch (type.byteSize()) {
      case 2 ->
          type == DataType.FLOAT16
              ? Float.float16ToFloat((short) bits)
              : Float.intBitsToFloat((int) bits << 16);
      case 4 -> Float.intBitsToFloat((int) bits);
      default -> Double.longBitsToDouble(bits);
    };
  }

  /** Rounds to the type, through {@code float} unless it is FLOAT64. NaN becomes canonical. */
  public static long fromDouble(DataType<?> type, double value) {
    if (type == DataType.FLOAT64) {
      return Double.doubleToLongBits(value);
    }
    if (type == DataType.FLOAT16) {
      return Double.isNaN(value)
          ? 0x7e00
          : Short.toUnsignedLong(Float.floatToFloat16((float) value));
    }
    long single = Integer.toUnsignedLong(Float.floatToIntBits((float) value));
    if (type == DataType.FLOAT32) {
      return single;
    }
    long kept = single >>> 16;
    long dropped = single & 0xffff;
    return dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1) ? kept + 1 : kept;
  }

  static String show(DataType<?> type, long bits) {
    String value;
    if (type.isFloatingPoint()) {
      value = Double.toString(toDouble(type, bits));
    } else {
      value = type.isUnsigned() ? Long.toUnsignedString(bits) : Long.toString(widen(type, bits));
    }
    return value + " (0x" + Long.toHexString(bits) + ")";
  }

  private static int unusedBits(DataType<?> type) {
    return Long.SIZE - Byte.SIZE * type.byteSize();
  }
}
