package io.ccl;

import io.ccl.internal.ElementFormat;
import io.ccl.internal.Float8;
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

  /**
   * Truth values of one byte: 0 is false, and any other byte is true. Combining gives 0 or 1. SUM
   * and MAX are OR, and PRODUCT and MIN are AND.
   */
  public static final DataType<Boolean> BOOL = new DataType<>(ElementFormat.BOOL);

  /** Complex numbers of two {@code float}s, the real part first. */
  public static final DataType<Complex64> COMPLEX64 = new DataType<>(ElementFormat.COMPLEX64);

  /** Complex numbers of two {@code double}s, the real part first. */
  public static final DataType<Complex128> COMPLEX128 = new DataType<>(ElementFormat.COMPLEX128);

  /**
   * 8-bit floats with 4 bits of exponent, up to 448. This is the finite form, PyTorch's {@code
   * float8_e4m3fn}: it has no infinities, and a result that overflows is NaN.
   */
  public static final DataType<Float8E4M3> FLOAT8_E4M3 = new DataType<>(ElementFormat.FLOAT8_E4M3);

  /** 8-bit floats with 5 bits of exponent, up to 57,344. A result that overflows is infinite. */
  public static final DataType<Float8E5M2> FLOAT8_E5M2 = new DataType<>(ElementFormat.FLOAT8_E5M2);

  private static final List<DataType<?>> VALUES =
      List.of(
          INT8,
          UINT8,
          INT16,
          UINT16,
          INT32,
          UINT32,
          INT64,
          UINT64,
          FLOAT16,
          BFLOAT16,
          FLOAT32,
          FLOAT64,
          BOOL,
          COMPLEX64,
          COMPLEX128,
          FLOAT8_E4M3,
          FLOAT8_E5M2);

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

  /**
   * Returns the primitive type whose arrays hold these elements' bits, such as {@code short}. A
   * complex number takes two places in such an array.
   */
  public Class<?> carrier() {
    return format.carrier();
  }

  /** Returns whether the elements are real floating-point numbers. */
  public boolean isFloatingPoint() {
    return floatingPoint;
  }

  /** Returns whether the elements are unsigned integers. */
  public boolean isUnsigned() {
    return format.isUnsigned();
  }

  /** Returns whether the elements are integers, signed or unsigned. */
  public boolean isInteger() {
    return integer;
  }

  /** Returns whether the elements are complex numbers. */
  public boolean isComplex() {
    return format.isComplex();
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

  /** The type argument for buffers of {@link #COMPLEX64}. */
  public static final class Complex64 {
    private Complex64() {}
  }

  /** The type argument for buffers of {@link #COMPLEX128}. */
  public static final class Complex128 {
    private Complex128() {}
  }

  /** The type argument for buffers of {@link #FLOAT8_E4M3}. It also converts their bits. */
  public static final class Float8E4M3 {
    private Float8E4M3() {}

    /**
     * Returns the bits of the nearest value, ties to even. Every NaN, and every magnitude above
     * 464, becomes the NaN {@code 0x7f}.
     */
    public static byte fromFloat(float value) {
      return Float8.toE4m3(value);
    }

    /** Returns the value of these bits, exactly. */
    public static float toFloat(byte bits) {
      return Float8.fromE4m3(bits);
    }
  }

  /** The type argument for buffers of {@link #FLOAT8_E5M2}. It also converts their bits. */
  public static final class Float8E5M2 {
    private Float8E5M2() {}

    /**
     * Returns the bits of the nearest value, ties to even. Magnitudes from 61,440 become infinite,
     * and every NaN becomes {@code 0x7e}.
     */
    public static byte fromFloat(float value) {
      return Float8.toE5m2(value);
    }

    /** Returns the value of these bits, exactly. */
    public static float toFloat(byte bits) {
      return Float8.fromE5m2(bits);
    }
  }
}
