package io.ccl.testkit.data;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/**
 * The oracle for the types that a backend need not have: bool, complex and 8-bit floats. It works
 * on arrays of elements' bytes, and shares no code with ccl's conversions and kernels.
 */
public final class OptionalTypes {
  public static final List<DataType<?>> ALL =
      List.of(
          DataType.BOOL,
          DataType.COMPLEX64,
          DataType.COMPLEX128,
          DataType.FLOAT8_E4M3,
          DataType.FLOAT8_E5M2);

  // The magnitude of each code, up to the first that overflows, which is taken as finite here.
  private static final double[] E4M3 = magnitudes(3, 7, 0x7f);
  private static final double[] E5M2 = magnitudes(2, 15, 0x7c);

  private OptionalTypes() {}

  /** Folds one or more operands from the left. AVG divides by {@code ranks}. */
  public static byte[] fold(DataType<?> type, ReduceOp op, List<byte[]> operands, int ranks) {
    double[] result = decode(type, operands.getFirst());
    for (byte[] operand : operands.subList(1, operands.size())) {
      double[] next = decode(type, operand);
      if (type.isComplex() && op == ReduceOp.PRODUCT) {
        multiplyComplex(type, result, next);
      } else {
        Arrays.setAll(result, i -> combine(type, op.combiner(), result[i], next[i]));
      }
    }
    double factor = rounded(type, op.factor());
    Arrays.setAll(result, i -> op == ReduceOp.AVG ? result[i] / ranks : result[i] * factor);
    return encode(type, result);
  }

  /** Returns {@code count} copies of the identity of an operator that is its own combiner. */
  public static byte[] identity(DataType<?> type, ReduceOp op, int count) {
    double greatest = type == DataType.FLOAT8_E4M3 ? 448 : Double.POSITIVE_INFINITY;
    double identity =
        switch (op.name()) {
          case "PRODUCT", "AND" -> 1;
          case "MIN" -> greatest;
          case "MAX" -> type == DataType.BOOL ? 0 : -greatest;
          default -> 0;
        };
    double[] parts = new double[type.isComplex() ? 2 * count : count];
    Arrays.setAll(parts, i -> type.isComplex() && i % 2 == 1 ? 0 : identity);
    return encode(type, parts);
  }

  /** Returns a number for each element, or two for a complex one. True is 1. */
  public static double[] decode(DataType<?> type, byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    double[] parts = new double[bytes.length / partBytes(type)];
    for (int i = 0; i < parts.length; i++) {
      parts[i] =
          switch (partBytes(type)) {
            case Float.BYTES -> in.getFloat();
            case Double.BYTES -> in.getDouble();
            default -> type == DataType.BOOL ? (in.get() == 0 ? 0 : 1) : widen(type, in.get());
          };
    }
    return parts;
  }

  /** Reverses {@link #decode}. It rounds, and gives each NaN the canonical bits. */
  public static byte[] encode(DataType<?> type, double[] parts) {
    ByteBuffer out =
        ByteBuffer.allocate(parts.length * partBytes(type)).order(ByteOrder.nativeOrder());
    for (double part : parts) {
      switch (partBytes(type)) {
        case Float.BYTES -> out.putInt(Float.floatToIntBits((float) part));
        case Double.BYTES -> out.putLong(Double.doubleToLongBits(part));
        default ->
            out.put((byte) (type == DataType.BOOL ? (part == 0 ? 0 : 1) : narrow(type, part)));
      }
    }
    return out.array();
  }

  /** Fails at the first element whose bits differ. */
  public static void compare(String name, DataType<?> type, byte[] expected, byte[] actual) {
    int at = Arrays.mismatch(expected, actual);
    if (at >= 0) {
      int part = at / partBytes(type);
      throw new AssertionError(
          "%s of %s: element %d has %s (byte 0x%02x), but should have %s (byte 0x%02x)"
              .formatted(
                  name,
                  type,
                  at / type.byteSize(),
                  decode(type, actual)[part],
                  actual[at],
                  decode(type, expected)[part],
                  expected[at]));
    }
  }

  private static double combine(DataType<?> type, ReduceOp op, double left, double right) {
    return switch (op.name()) {
      case "SUM" -> rounded(type, left + right);
      case "PRODUCT" -> rounded(type, left * right);
      case "MIN", "AND" -> Math.min(left, right);
      case "MAX", "OR" -> Math.max(left, right);
      case "XOR" -> left == right ? 0 : 1;
      default -> throw new IllegalArgumentException("the oracle lacks " + op);
    };
  }

  private static void multiplyComplex(DataType<?> type, double[] left, double[] right) {
    for (int i = 0; i < left.length; i += 2) {
      double a = left[i];
      double b = left[i + 1];
      left[i] = rounded(type, rounded(type, a * right[i]) - rounded(type, b * right[i + 1]));
      left[i + 1] = rounded(type, rounded(type, a * right[i + 1]) + rounded(type, b * right[i]));
    }
  }

  private static double rounded(DataType<?> type, double value) {
    return type == DataType.COMPLEX128 ? value : (float) value;
  }

  private static int partBytes(DataType<?> type) {
    return type.isComplex() ? type.byteSize() / 2 : 1;
  }

  private static double[] magnitudes(int fractionBits, int bias, int overflow) {
    double[] magnitudes = new double[overflow + 1];
    for (int code = 0; code <= overflow; code++) {
      int exponent = code >> fractionBits;
      double fraction = Math.scalb((double) (code % (1 << fractionBits)), -fractionBits);
      magnitudes[code] =
          exponent == 0
              ? Math.scalb(fraction, 1 - bias)
              : Math.scalb(1 + fraction, exponent - bias);
    }
    return magnitudes;
  }

  private static double widen(DataType<?> type, byte bits) {
    double[] magnitudes = type == DataType.FLOAT8_E4M3 ? E4M3 : E5M2;
    int code = bits & 0x7f;
    double special = code == 0x7c ? Double.POSITIVE_INFINITY : Double.NaN;
    return Math.copySign(code < magnitudes.length - 1 ? magnitudes[code] : special, bits);
  }

  private static int narrow(DataType<?> type, double value) {
    boolean finite = type == DataType.FLOAT8_E4M3;
    double[] magnitudes = finite ? E4M3 : E5M2;
    double magnitude = Math.abs((float) value);
    int found = Arrays.binarySearch(magnitudes, magnitude);
    int code = Math.min(found >= 0 ? found : -found - 1, magnitudes.length - 1);
    if (code > 0) {
      double middle = (magnitudes[code - 1] + magnitudes[code]) / 2;
      code -= magnitude < middle || (magnitude == middle && code % 2 == 1) ? 1 : 0;
    }
    if (Double.isNaN(value) || code == 0x7f) {
      return finite ? 0x7f : 0x7e;
    }
    return Math.copySign(1, value) < 0 ? code | 0x80 : code;
  }
}
