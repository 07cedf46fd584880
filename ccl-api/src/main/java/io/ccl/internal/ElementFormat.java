package io.ccl.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.ccl.DataType;
import io.ccl.DataType.BFloat16;
import io.ccl.DataType.Float16;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * All that the API, the algorithms and the runtime know about each {@link DataType}: one row for
 * each. Backends have their own tables of kernels.
 *
 * <p>A <em>small float</em> is a floating-point type narrower than {@code float}. Besides its row,
 * it needs a branch in {@link #widenSmallFloat} and in {@link #narrowSmallFloat}. A method throws
 * {@link IllegalArgumentException} for a type that it does not know, so no type is ever mistaken
 * for another.
 *
 * <p>Conversions run once for each element. They compare {@code this} with constants, which the JIT
 * compiler can move out of a loop; a method body for each constant would cost a virtual call.
 */
@SuppressWarnings("IfChainToSwitch") // A switch would read a table for each element.
public enum ElementFormat {
  // code, name, kind, bytes, carrier, and for floating point the greatest finite value
  INT8(0, "int8", Kind.SIGNED, 1, byte.class),
  UINT8(1, "uint8", Kind.UNSIGNED, 1, byte.class),
  INT16(2, "int16", Kind.SIGNED, 2, short.class),
  UINT16(3, "uint16", Kind.UNSIGNED, 2, short.class),
  INT32(4, "int32", Kind.SIGNED, 4, int.class),
  UINT32(5, "uint32", Kind.UNSIGNED, 4, int.class),
  INT64(6, "int64", Kind.SIGNED, 8, long.class),
  UINT64(7, "uint64", Kind.UNSIGNED, 8, long.class),
  FLOAT16(8, "float16", Kind.FLOATING_POINT, 2, short.class, 65504),
  BFLOAT16(9, "bfloat16", Kind.FLOATING_POINT, 2, short.class, 0x1.fep127),
  FLOAT32(10, "float32", Kind.FLOATING_POINT, 4, float.class, Float.MAX_VALUE),
  FLOAT64(11, "float64", Kind.FLOATING_POINT, 8, double.class, Double.MAX_VALUE),
  BOOL(12, "bool", Kind.LOGICAL, 1, byte.class),
  COMPLEX64(13, "complex64", Kind.COMPLEX, 8, float.class),
  COMPLEX128(14, "complex128", Kind.COMPLEX, 16, double.class),
  FLOAT8_E4M3(15, "float8_e4m3", Kind.FLOATING_POINT, 1, byte.class, 448),
  FLOAT8_E5M2(16, "float8_e5m2", Kind.FLOATING_POINT, 1, byte.class, 57344);

  /** What an element's bits mean. Test for each kind that you handle: more may be added. */
  private enum Kind {
    SIGNED,
    UNSIGNED,
    FLOATING_POINT,
    LOGICAL,
    COMPLEX
  }

  private static final ElementFormat[] BY_CODE = values();

  private final int code;
  private final String typeName;
  private final Kind kind;
  private final int byteSize;
  private final Class<?> carrier;
  private final double maxFinite;

  ElementFormat(int code, String typeName, Kind kind, int byteSize, Class<?> carrier) {
    this(code, typeName, kind, byteSize, carrier, Double.NaN);
  }

  ElementFormat(
      int code, String typeName, Kind kind, int byteSize, Class<?> carrier, double maxFinite) {
    this.code = code;
    this.typeName = typeName;
    this.kind = kind;
    this.byteSize = byteSize;
    this.carrier = carrier;
    this.maxFinite = maxFinite;
  }

  public static ElementFormat of(DataType<?> type) {
    return BY_CODE[type.code()];
  }

  public int code() {
    return code;
  }

  public String typeName() {
    return typeName;
  }

  public int byteSize() {
    return byteSize;
  }

  public Class<?> carrier() {
    return carrier;
  }

  public boolean isInteger() {
    return kind == Kind.SIGNED || kind == Kind.UNSIGNED;
  }

  public boolean isUnsigned() {
    return kind == Kind.UNSIGNED;
  }

  public boolean isFloatingPoint() {
    return kind == Kind.FLOATING_POINT;
  }

  public boolean isComplex() {
    return kind == Kind.COMPLEX;
  }

  public boolean isSmallFloat() {
    return isFloatingPoint() && byteSize < Float.BYTES;
  }

  /**
   * Returns the format that arithmetic is done in: FLOAT32 for a small float, and otherwise this.
   */
  public ElementFormat accumulator() {
    return isSmallFloat() ? FLOAT32 : this;
  }

  /** Returns the greatest finite value of a floating-point type. */
  public double maxFinite() {
    if (!isFloatingPoint()) {
      throw unsupported("greatest finite value");
    }
    return maxFinite;
  }

  /** Returns the value of a small float. Only the low bits that the type has are read. */
  public float widenSmallFloat(int bits) {
    if (this == FLOAT16) {
      return Float16.toFloat((short) bits);
    } else if (this == BFLOAT16) {
      return BFloat16.toFloat((short) bits);
    } else if (this == FLOAT8_E4M3) {
      return Float8.fromE4m3((byte) bits);
    } else if (this == FLOAT8_E5M2) {
      return Float8.fromE5m2((byte) bits);
    }
    throw unsupported("conversion to floating point");
  }

  /** Returns the bits of the nearest small float, ties to even. NaN gets its canonical bits. */
  public int narrowSmallFloat(float value) {
    if (this == FLOAT16) {
      return Float16.fromFloat(value);
    } else if (this == BFLOAT16) {
      return BFloat16.fromFloat(value);
    } else if (this == FLOAT8_E4M3) {
      return Float8.toE4m3(value);
    } else if (this == FLOAT8_E5M2) {
      return Float8.toE5m2(value);
    }
    throw unsupported("conversion from floating point");
  }

  /** Returns the value of any floating-point element. */
  public double toDouble(long bits) {
    if (this == FLOAT64) {
      return Double.longBitsToDouble(bits);
    }
    return this == FLOAT32 ? Float.intBitsToFloat((int) bits) : widenSmallFloat((int) bits);
  }

  /**
   * Returns the bits of a value, rounded first to the {@link #accumulator} and then to this
   * floating-point type. NaN gets its canonical bits.
   */
  public long fromDouble(double value) {
    if (this == FLOAT64) {
      return Double.doubleToLongBits(value);
    }
    return this == FLOAT32 ? Float.floatToIntBits((float) value) : narrowSmallFloat((float) value);
  }

  /** Returns the value of an integer element: the low bits that it has, sign- or zero-extended. */
  public long toLong(long bits) {
    int spare = Long.SIZE - Byte.SIZE * byteSize;
    if (kind == Kind.SIGNED) {
      return (bits << spare) >> spare;
    } else if (kind == Kind.UNSIGNED) {
      return (bits << spare) >>> spare;
    }
    throw unsupported("conversion to an integer");
  }

  /** Returns whether the bits are a NaN, which only those of a floating-point type can be. */
  public boolean isNaN(long bits) {
    return isFloatingPoint() && Double.isNaN(toDouble(bits));
  }

  /** Returns whether two elements have the same bits, are both NaN, or are both true. */
  public boolean isSame(long one, long other) {
    return one == other || (this == BOOL ? one != 0 && other != 0 : isNaN(one) && isNaN(other));
  }

  /** Fills a segment, which is aligned to 8 bytes, with a built-in operator's identity. */
  public void fillIdentity(MemorySegment elements, ReduceOp op) {
    ElementFormat part = this == COMPLEX64 ? FLOAT32 : this == COMPLEX128 ? FLOAT64 : this;
    long bits = part.identity(op);
    for (long i = 0; i < elements.byteSize() / part.byteSize; i++) {
      part.setBits(elements, i, isComplex() && i % 2 == 1 ? 0 : bits);
    }
  }

  /** Returns the bits of a built-in operator's identity, for any type but a complex one. */
  public long identity(ReduceOp op) {
    ReduceOp combiner = op.combiner();
    if (isFloatingPoint()) {
      if (combiner == ReduceOp.SUM || combiner == ReduceOp.PRODUCT) {
        return fromDouble(combiner == ReduceOp.SUM ? 0 : 1);
      } else if (combiner == ReduceOp.MIN || combiner == ReduceOp.MAX) {
        double greatest = this == FLOAT8_E4M3 ? maxFinite : Double.POSITIVE_INFINITY;
        return fromDouble(combiner == ReduceOp.MIN ? greatest : -greatest);
      }
    } else if (this == BOOL && op.isBuiltIn()) {
      return op == ReduceOp.AND || op == ReduceOp.PRODUCT || op == ReduceOp.MIN ? 1 : 0;
    } else if (isInteger()) {
      long least = isUnsigned() ? 0 : 1L << (Byte.SIZE * byteSize - 1);
      if (combiner == ReduceOp.SUM || combiner == ReduceOp.OR || combiner == ReduceOp.XOR) {
        return 0;
      } else if (combiner == ReduceOp.PRODUCT) {
        return 1;
      } else if (combiner == ReduceOp.AND) {
        return -1;
      } else if (combiner == ReduceOp.MIN) {
        return least - 1; // Wraps around to the greatest.
      } else if (combiner == ReduceOp.MAX) {
        return least;
      }
    }
    throw unsupported("identity for " + op);
  }

  /** Returns the sign-extended bits of an element. The segment must be aligned to its size. */
  public long getBits(MemorySegment elements, long index) {
    return switch (byteSize) {
      case 1 -> elements.getAtIndex(JAVA_BYTE, index);
      case 2 -> elements.getAtIndex(JAVA_SHORT, index);
      case 4 -> elements.getAtIndex(JAVA_INT, index);
      case 8 -> elements.getAtIndex(JAVA_LONG, index);
      default -> throw unsupported("bits that fit a long");
    };
  }

  /** Stores the low bits as an element. The segment must be aligned to its size. */
  public void setBits(MemorySegment elements, long index, long bits) {
    switch (byteSize) {
      case 1 -> elements.setAtIndex(JAVA_BYTE, index, (byte) bits);
      case 2 -> elements.setAtIndex(JAVA_SHORT, index, (short) bits);
      case 4 -> elements.setAtIndex(JAVA_INT, index, (int) bits);
      case 8 -> elements.setAtIndex(JAVA_LONG, index, bits);
      default -> throw unsupported("bits that fit a long");
    }
  }

  /** Returns the floating-point element at a byte offset. */
  public double get(ByteBuffer bytes, int at) {
    if (this == FLOAT32) {
      return bytes.getFloat(at);
    } else if (this == FLOAT64) {
      return bytes.getDouble(at);
    }
    return widenSmallFloat(byteSize == Short.BYTES ? bytes.getShort(at) : bytes.get(at));
  }

  /**
   * Stores the nearest floating-point element at a byte offset. A small float saturates at {@link
   * #maxFinite} rather than overflowing to an infinity.
   */
  public void putSaturated(ByteBuffer bytes, int at, double value) {
    if (this == FLOAT32) {
      bytes.putFloat(at, (float) value);
    } else if (this == FLOAT64) {
      bytes.putDouble(at, value);
    } else {
      float single = (float) value;
      float limit = (float) maxFinite;
      int bits =
          narrowSmallFloat(Math.abs(single) <= limit ? single : Math.copySign(limit, single));
      if (byteSize == Short.BYTES) {
        bytes.putShort(at, (short) bits);
      } else {
        bytes.put(at, (byte) bits);
      }
    }
  }

  /** Returns the exception for something that this type lacks. */
  public IllegalArgumentException unsupported(String what) {
    return new IllegalArgumentException(typeName + " has no " + what);
  }
}
