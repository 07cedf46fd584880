package io.ccl.backend.cpu;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.math.BigInteger;
import java.util.SplittableRandom;

/**
 * Computes what a device must return, on elements held as the low bits of a long. It shares no code
 * with the kernels: integers are BigIntegers, and floats are doubles rounded by the format's
 * definition.
 */
final class KernelOracle {
  private final DataType<?> type;
  private final int width;
  private final int fractionBits;
  private final int bias;

  KernelOracle(DataType<?> type) {
    this.type = type;
    this.width = 8 * type.byteSize();
    this.fractionBits = type == DataType.FLOAT16 ? 10 : width == 16 ? 7 : width == 32 ? 23 : 52;
    this.bias = type.isFloatingPoint() ? (1 << (width - fractionBits - 2)) - 1 : 0;
  }

  /** Folds the operands in order and applies the operator's last step for this many ranks. */
  long fold(ReduceOp op, int ranks, long... operands) {
    return type.isFloatingPoint()
        ? foldFloats(op, ranks, operands)
        : foldIntegers(op, ranks, operands);
  }

  /** Returns any bits, a value at an edge of the type, or a value near 1. */
  long sample(SplittableRandom random) {
    long sign = random.nextLong(2) << (width - 1);
    long any = cut(random.nextLong());
    long fraction = any & ((1L << fractionBits) - 1);
    long infinity = (2L * bias + 1) << fractionBits;
    return switch (random.nextInt(8)) {
      case 0 -> cut(sign + random.nextLong(-2, 3));
      case 1 -> type.isFloatingPoint() ? sign | (infinity + random.nextLong(-2, 2)) : any;
      case 2 -> type.isFloatingPoint() ? sign | fraction : any;
      case 3, 4 -> any;
      default ->
          type.isFloatingPoint()
              ? sign | ((bias + random.nextLong(-4, 5)) << fractionBits) | fraction
              : any;
    };
  }

  private long cut(long bits) {
    return bits & (-1L >>> (64 - width));
  }

  private long foldIntegers(ReduceOp op, int ranks, long[] operands) {
    BigInteger a = integer(operands[0]);
    for (int k = 1; k < operands.length; k++) {
      BigInteger b = integer(operands[k]);
      BigInteger exact =
          switch (op.combiner().name()) {
            case "SUM" -> a.add(b);
            case "PRODUCT" -> a.multiply(b);
            case "MIN" -> a.min(b);
            case "MAX" -> a.max(b);
            case "AND" -> a.and(b);
            case "OR" -> a.or(b);
            case "XOR" -> a.xor(b);
            default -> throw new AssertionError(op);
          };
      a = integer(exact.longValue());
    }
    return cut((op == ReduceOp.AVG ? a.divide(BigInteger.valueOf(ranks)) : a).longValue());
  }

  private BigInteger integer(long bits) {
    BigInteger modulus = BigInteger.ONE.shiftLeft(width);
    BigInteger value = BigInteger.valueOf(bits).mod(modulus);
    return !type.isUnsigned() && value.testBit(width - 1) ? value.subtract(modulus) : value;
  }

  private long foldFloats(ReduceOp op, int ranks, long[] operands) {
    double a = decode(operands[0]);
    for (int k = 1; k < operands.length; k++) {
      double b = decode(operands[k]);
      boolean unordered = Double.isNaN(a) || Double.isNaN(b);
      a =
          switch (op.combiner().name()) {
            case "SUM" -> accumulator(a + b);
            case "PRODUCT" -> accumulator(a * b);
            case "MIN" -> unordered ? Double.NaN : Double.compare(a, b) < 0 ? a : b;
            case "MAX" -> unordered ? Double.NaN : Double.compare(a, b) > 0 ? a : b;
            default -> throw new AssertionError(op);
          };
    }
    return encode(accumulator(op == ReduceOp.AVG ? a / ranks : a * accumulator(op.factor())));
  }

  // A double has more than twice a float's precision, so rounding to double and then to float gives
  // the same result as float arithmetic.
  private double accumulator(double value) {
    return width == 64 ? value : (float) value;
  }

  double decode(long bits) {
    int exponent = (int) (bits >>> fractionBits) & (2 * bias + 1);
    long fraction = bits & ((1L << fractionBits) - 1);
    double magnitude;
    if (exponent == 2 * bias + 1) {
      magnitude = fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
    } else {
      long digits = exponent == 0 ? fraction : fraction + (1L << fractionBits);
      magnitude = Math.scalb((double) digits, Math.max(exponent, 1) - bias - fractionBits);
    }
    return (bits >>> (width - 1) & 1) == 0 ? magnitude : -magnitude;
  }

  long encode(double value) {
    long infinity = (2L * bias + 1) << fractionBits;
    if (Double.isNaN(value)) {
      return infinity | 1L << (fractionBits - 1);
    }
    long sign = Math.copySign(1, value) < 0 ? 1L << (width - 1) : 0;
    int exponent = Math.max(Math.getExponent(value), 1 - bias);
    if (exponent > bias) {
      return sign | infinity;
    }
    long digits = (long) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
    return sign | ((((long) exponent + bias - 1) << fractionBits) + digits);
  }
}
