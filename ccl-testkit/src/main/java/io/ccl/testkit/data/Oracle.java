package io.ccl.testkit.data;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.util.Objects;
import java.util.function.IntToLongFunction;

/**
 * The reference result of a reduction: a plain left fold, one element at a time, that shares no
 * code with ccl's kernels.
 */
public final class Oracle {
  private Oracle() {}

  /**
   * Folds the operands' bits, and then scales the result, or for AVG divides it by {@code ranks}.
   */
  public static long fold(
      DataType<?> type, ReduceOp op, IntToLongFunction operand, int operands, int ranks) {
    if (operands == 0) {
      return identity(type, op);
    }
    return type.isFloatingPoint()
        ? foldFloats(type, op, operand, operands, ranks)
        : foldIntegers(type, op, operand, operands, ranks);
  }

  /**
   * Returns whether a floating-point result is within the rounding error of folding in any order,
   * in the type's own precision. Any result passes if an operand or the fold is not finite.
   */
  public static boolean isNear(
      DataType<?> type, ReduceOp op, IntToLongFunction operand, int operands, long actual) {
    double expected = ElementBits.toDouble(type, fold(type, op, operand, operands, operands));
    double magnitude = 0;
    for (int i = 0; i < operands; i++) {
      magnitude += Math.abs(ElementBits.toDouble(type, operand.applyAsLong(i)));
    }
    if (!Double.isFinite(expected)
        || !Double.isFinite(ElementBits.toDouble(type, ElementBits.fromDouble(type, magnitude)))) {
      return true;
    }
    double scale = 0;
    if (op.combiner() == ReduceOp.SUM) {
      scale = magnitude * Math.abs(op.factor());
    } else if (op == ReduceOp.PRODUCT) {
      scale = Math.abs(expected);
    }
    double step =
        Math.scalb(scale, 1 - ElementBits.precision(type)) + ElementBits.toDouble(type, 1);
    return Math.abs(ElementBits.toDouble(type, actual) - expected) <= (operands + 1) * step;
  }

  private static long foldFloats(
      DataType<?> type, ReduceOp op, IntToLongFunction operand, int operands, int ranks) {
    // A double holds the sum, product or quotient of two floats well enough to round it once.
    boolean single = type != DataType.FLOAT64;
    double result = ElementBits.toDouble(type, operand.applyAsLong(0));
    for (int i = 1; i < operands; i++) {
      result = combine(op.combiner(), result, ElementBits.toDouble(type, operand.applyAsLong(i)));
      result = single ? (float) result : result;
    }
    double factor = single ? (float) op.factor() : op.factor();
    return ElementBits.fromDouble(type, op == ReduceOp.AVG ? result / ranks : result * factor);
  }

  private static double combine(ReduceOp op, double left, double right) {
    return switch (op.name()) {
      case "SUM" -> left + right;
      case "PRODUCT" -> left * right;
      case "MIN" -> Math.min(left, right);
      case "MAX" -> Math.max(left, right);
      default -> Objects.requireNonNull(op.floatingPointFunction()).applyAsDouble(left, right);
    };
  }

  private static long foldIntegers(
      DataType<?> type, ReduceOp op, IntToLongFunction operand, int operands, int ranks) {
    boolean unsigned = type.isUnsigned();
    long result = ElementBits.widen(type, operand.applyAsLong(0));
    for (int i = 1; i < operands; i++) {
      long next = ElementBits.widen(type, operand.applyAsLong(i));
      result =
          ElementBits.widen(
              type, ElementBits.truncate(type, combine(op.combiner(), unsigned, result, next)));
    }
    if (op == ReduceOp.AVG) {
      result = unsigned ? Long.divideUnsigned(result, ranks) : result / ranks;
    }
    return ElementBits.truncate(type, result);
  }

  private static long combine(ReduceOp op, boolean unsigned, long left, long right) {
    boolean less = unsigned ? Long.compareUnsigned(left, right) < 0 : left < right;
    return switch (op.name()) {
      case "SUM" -> left + right;
      case "PRODUCT" -> left * right;
      case "MIN" -> less ? left : right;
      case "MAX" -> less ? right : left;
      case "AND" -> left & right;
      case "OR" -> left | right;
      case "XOR" -> left ^ right;
      default -> Objects.requireNonNull(op.integerFunction()).applyAsLong(left, right);
    };
  }

  private static long identity(DataType<?> type, ReduceOp op) {
    boolean floats = type.isFloatingPoint();
    long least = type.isUnsigned() ? 0 : ElementBits.topBit(type);
    return switch (op.name()) {
      case "PRODUCT" -> floats ? ElementBits.fromDouble(type, 1) : 1;
      case "MIN" ->
          floats
              ? ElementBits.fromDouble(type, Double.POSITIVE_INFINITY)
              : ElementBits.truncate(type, ~least);
      case "MAX" -> floats ? ElementBits.fromDouble(type, Double.NEGATIVE_INFINITY) : least;
      case "AND" -> ElementBits.truncate(type, -1);
      default -> 0;
    };
  }
}
