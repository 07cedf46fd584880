package io.ccl.runtime.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;

/** Single elements of any type, in a segment over a {@code long[]}. */
final class HostElements {
  private HostElements() {}

  static long getInteger(DataType<?> type, MemorySegment elements, long index) {
    return cut(
        type,
        switch (type.byteSize()) {
          case 1 -> elements.getAtIndex(JAVA_BYTE, index);
          case 2 -> elements.getAtIndex(JAVA_SHORT, index);
          case 4 -> elements.getAtIndex(JAVA_INT, index);
          default -> elements.getAtIndex(JAVA_LONG, index);
        });
  }

  /** Keeps the bits that the type has, and widens them by its signedness. */
  static long cut(DataType<?> type, long value) {
    int spare = Long.SIZE - Byte.SIZE * type.byteSize();
    return type.isUnsigned() ? (value << spare) >>> spare : (value << spare) >> spare;
  }

  static void setBits(DataType<?> type, MemorySegment elements, long index, long bits) {
    switch (type.byteSize()) {
      case 1 -> elements.setAtIndex(JAVA_BYTE, index, (byte) bits);
      case 2 -> elements.setAtIndex(JAVA_SHORT, index, (short) bits);
      case 4 -> elements.setAtIndex(JAVA_INT, index, (int) bits);
      default -> elements.setAtIndex(JAVA_LONG, index, bits);
    }
  }

  static double getFloatingPoint(DataType<?> type, MemorySegment elements, long index) {
    long bits = getInteger(type, elements, index);
    return switch (type.byteSize()) {
      case 2 ->
          type == DataType.FLOAT16
              ? DataType.Float16.toFloat((short) bits)
              : DataType.BFloat16.toFloat((short) bits);
      case 4 -> Float.intBitsToFloat((int) bits);
      default -> Double.longBitsToDouble(bits);
    };
  }

  static void setFloatingPoint(DataType<?> type, MemorySegment elements, long index, double value) {
    setBits(
        type,
        elements,
        index,
        switch (type.byteSize()) {
          case 2 ->
              type == DataType.FLOAT16
                  ? DataType.Float16.fromFloat((float) value)
                  : DataType.BFloat16.fromFloat((float) value);
          case 4 -> Float.floatToIntBits((float) value);
          default -> Double.doubleToLongBits(value);
        });
  }

  /** Returns a run of a built-in operator's identity. */
  static MemorySegment identities(DataType<?> type, ReduceOp op, int count) {
    MemorySegment elements =
        MemorySegment.ofArray(new long[Math.ceilDiv(count * type.byteSize(), Long.BYTES)]);
    for (int i = 0; i < count; i++) {
      if (type.isFloatingPoint()) {
        setFloatingPoint(type, elements, i, floatingPointIdentity(op));
      } else {
        setBits(type, elements, i, integerIdentity(type, op));
      }
    }
    return elements;
  }

  private static double floatingPointIdentity(ReduceOp op) {
    if (op == ReduceOp.MIN || op == ReduceOp.MAX) {
      return op == ReduceOp.MIN ? Double.POSITIVE_INFINITY : Double.NEGATIVE_INFINITY;
    }
    return op == ReduceOp.PRODUCT ? 1 : 0;
  }

  private static long integerIdentity(DataType<?> type, ReduceOp op) {
    long least = type.isUnsigned() ? 0 : 1L << (Byte.SIZE * type.byteSize() - 1);
    if (op == ReduceOp.MIN || op == ReduceOp.MAX) {
      return op == ReduceOp.MIN ? least - 1 : least;
    }
    if (op == ReduceOp.AND) {
      return -1;
    }
    return op == ReduceOp.PRODUCT ? 1 : 0;
  }
}
