package io.ccl;

import io.ccl.internal.ElementFormat;
import java.util.List;

/**
 * An element type. Elements are stored in the machine's byte order and never boxed: {@code T} only
 * keeps buffers of different types apart at compile time. Compare constants with {@code ==}.
 *
 * @param <T> the class that stands for this type, such as {@code Float} or {@link UInt8}
 */
@SuppressWarnings("UnusedTypeParameter") // Buffers use it.
public final class DataType<T> {
  /** Signed 8-bit integers. */
  public static final DataType<Byte> INT8 = new DataType<>(ElementFormat.INT8);

  /** Unsigned 8-bit integers. */
  public static final DataType<UInt8> UINT8 = new DataType<>(ElementFormat.UINT8);

  /** Signed 16-bit integers. */
  public static final DataType<Short> INT16 = new DataType<>(ElementFormat.INT16);

  /** Unsigned 16-bit integers. */
  public static final DataType<UInt16> UINT16 = new DataType<>(ElementFormat.UINT16);

  /** Signed 32-bit integers. */
  public static final DataType<Integer> INT32 = new DataType<>(ElementFormat.INT32);

  /** Unsigned 32-bit integers. */
  public static final DataType<UInt32> UINT32 = new DataType<>(ElementFormat.UINT32);

  /** Signed 64-bit integers. */
  public static final DataType<Long> INT64 = new DataType<>(ElementFormat.INT64);

  /** Unsigned 64-bit integers. */
  public static final DataType<UInt64> UINT64 = new DataType<>(ElementFormat.UINT64);

  /** IEEE 754 half precision, as in {@link Float#floatToFloat16}. */
  public static final DataType<Float16> FLOAT16 = new DataType<>(ElementFormat.FLOAT16);

  /** The upper 16 bits of a {@code float}. */
  public static final DataType<BFloat16> BFLOAT16 = new DataType<>(ElementFormat.BFLOAT16);

  /** IEEE 754 single precision. */
  public static final DataType<Float> FLOAT32 = new DataType<>(ElementFormat.FLOAT32);

  /** IEEE 754 double precision. */
  public static final DataType<Double> FLOAT64 = new DataType<>(ElementFormat.FLOAT64);

  private static final List<DataType<?>> VALUES =
      List.of(
          INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64, FLOAT16, BFLOAT16, FLOAT32,
          FLOAT64);

  private final ElementFormat format;
  // Copied from the format, because every call reads them.
  private final int code;
  private final int byteSize;
  private final boolean floatingPoint;
  private final boolean integer;

  private DataType(ElementFormat format) {
    this.format = format;
    this.code = format.code();
    this.byteSize = format.byteSize();
    this.floatingPoint = format.isFloatingPoint();
    this.integer = format.isInteger();
  }

  /** Returns all types, each at the index of its {@link #code}. Later releases may add more. */
  public static List<DataType<?>> values() {
    return VALUES;
  }

  /** Returns a small number that identifies this type in every release, for tables and formats. */
  public int code() {
    return code;
  }

  /** Returns the name in lower case, such as {@code float32}. */
  public String name() {
    return format.typeName();
  }

  /** Returns the bytes in one element. */
  public int byteSize() {
    return byteSize;
  }

  /** Returns the primitive type whose arrays hold these elements' bits, such as {@code short}. */
  public Class<?> carrier() {
    return format.carrier();
  }

  /** Returns whether the elements are floating-point numbers. */
  public boolean isFloatingPoint() {
    return floatingPoint;
  }

  /** Returns whether the elements are unsigned integers. */
  public boolean isUnsigned() {
    return format.isUnsigned();
  }

  boolean isInteger() {
    return integer;
  }

  @Override
  public String toString() {
    return format.typeName();
  }

  /** The type argument for buffers of {@link #UINT8}. */
  public static final class UInt8 {
    private UInt8() {}
  }

  /** The type argument for buffers of {@link #UINT16}. */
  public static final class UInt16 {
    private UInt16() {}
  }

  /** The type argument for buffers of {@link #UINT32}. */
  public static final class UInt32 {
    private UInt32() {}
  }

  /** The type argument for buffers of {@link #UINT64}. */
  public static final class UInt64 {
    private UInt64() {}
  }

  /** The type argument for buffers of {@link #FLOAT16}. It also converts their bits. */
  public static final class Float16 {
    private Float16() {}

    /** Returns the bits of the nearest value, ties to even. Every NaN becomes {@code 0x7e00}. */
    public static short fromFloat(float value) {
      return Float.isNaN(value) ? 0x7e00 : Float.floatToFloat16(value);
    }

    /** Returns the value of these bits, exactly. */
    public static float toFloat(short bits) {
      return Float.float16ToFloat(bits);
    }
  }

  /** The type argument for buffers of {@link #BFLOAT16}. It also converts their bits. */
  public static final class BFloat16 {
    private BFloat16() {}

    /** Returns the bits of the nearest value, ties to even. Every NaN becomes {@code 0x7fc0}. */
    public static short fromFloat(float value) {
      int bits = Float.floatToIntBits(value);
      return (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
    }

    /** Returns the value of these bits, exactly. */
    public static float toFloat(short bits) {
      return Float.intBitsToFloat(bits << 16);
    }
  }
}
