package io.ccl.cli.bench;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.ccl.DataType;
import io.ccl.DataType.BFloat16;
import io.ccl.DataType.Float16;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Elements of any type, as their bits in a {@code long}. */
final class BenchElements {
  /** The types that benchmarks can fill and check: integers, and floats of 16 bits or more. */
  static final List<DataType<?>> TYPES = DataType.values().subList(0, DataType.FLOAT64.code() + 1);

  private BenchElements() {}

  /** Returns the bits of the floating-point element nearest to a value. */
  static long encode(DataType<?> type, double value) {
    return switch (type.name()) {
      case "float16" -> Float16.fromFloat((float) value);
      case "bfloat16" -> BFloat16.fromFloat((float) value);
      case "float32" -> Float.floatToRawIntBits((float) value);
      case "float64" -> Double.doubleToRawLongBits(value);
      default -> throw new IllegalArgumentException("bench cannot encode " + type);
    };
  }

  static double decode(DataType<?> type, long bits) {
    return switch (type.name()) {
      case "float16" -> Float16.toFloat((short) bits);
      case "bfloat16" -> BFloat16.toFloat((short) bits);
      case "float32" -> Float.intBitsToFloat((int) bits);
      case "float64" -> Double.longBitsToDouble(bits);
      default -> throw new IllegalArgumentException("bench cannot decode " + type);
    };
  }

  /** Truncates an integer to the type's width, and then sign-extends or zero-extends it. */
  static long wrap(DataType<?> type, long value) {
    int spare = Long.SIZE - Byte.SIZE * type.byteSize();
    return type.isUnsigned() ? (value << spare) >>> spare : (value << spare) >> spare;
  }

  static long get(MemorySegment segment, int width, long index) {
    return switch (width) {
      case 1 -> segment.get(JAVA_BYTE, index);
      case 2 -> segment.getAtIndex(JAVA_SHORT_UNALIGNED, index);
      case 4 -> segment.getAtIndex(JAVA_INT_UNALIGNED, index);
      default -> segment.getAtIndex(JAVA_LONG_UNALIGNED, index);
    };
  }

  static void set(MemorySegment segment, int width, long index, long bits) {
    switch (width) {
      case 1 -> segment.set(JAVA_BYTE, index, (byte) bits);
      case 2 -> segment.setAtIndex(JAVA_SHORT_UNALIGNED, index, (short) bits);
      case 4 -> segment.setAtIndex(JAVA_INT_UNALIGNED, index, (int) bits);
      default -> segment.setAtIndex(JAVA_LONG_UNALIGNED, index, bits);
    }
  }
}
