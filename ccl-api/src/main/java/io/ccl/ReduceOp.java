package io.ccl;

import java.util.List;
import java.util.Objects;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * How elements combine. The arithmetic is Java's: integers wrap, and unsigned types compare and
 * divide unsigned. 8- and 16-bit floats accumulate in 32 bits and are rounded once. Complex types
 * take SUM, PRODUCT, AVG and scaled sums, and {@link DataType#BOOL} takes every constant but AVG.
 * Compare constants with {@code ==}; ranks compare operators by {@link #name}.
 */
public final class ReduceOp {
  /** The sum. */
  public static final ReduceOp SUM = builtIn(0, "SUM", null);

  /** The product. */
  public static final ReduceOp PRODUCT = builtIn(1, "PRODUCT", null);

  /** The minimum, as {@link Math#min}: any NaN gives NaN, and -0.0 is below 0.0. */
  public static final ReduceOp MIN = builtIn(2, "MIN", null);

  /** The maximum, as {@link Math#max}: any NaN gives NaN, and 0.0 is above -0.0. */
  public static final ReduceOp MAX = builtIn(3, "MAX", null);

  /** The sum divided by the number of ranks; integers truncate. Scans refuse it. */
  public static final ReduceOp AVG = builtIn(4, "AVG", SUM);

  /** Bitwise and, for integers; logical for BOOL. */
  public static final ReduceOp AND = builtIn(5, "AND", null);

  /** Bitwise or, for integers; logical for BOOL. */
  public static final ReduceOp OR = builtIn(6, "OR", null);

  /** Bitwise exclusive or, for integers; logical for BOOL. */
  public static final ReduceOp XOR = builtIn(7, "XOR", null);

  private static final List<ReduceOp> VALUES = List.of(SUM, PRODUCT, MIN, MAX, AVG, AND, OR, XOR);
  private static final int SCALED_SUM_CODE = 8;
  private static final int USER_CODE = 9;
  private static final int MAX_RECORD_LENGTH = 1 << 24;

  /** What {@link #ofRecords} was given. */
  private record Records<A>(Class<A> arrayClass, int length, RecordOperator<A> function) {}

  private final int code;
  private final String name;
  private final ReduceOp combiner;
  private final double factor;
  private final boolean commutative;
  private final @Nullable LongBinaryOperator integers;
  private final @Nullable DoubleBinaryOperator floats;
  private final @Nullable Records<?> records;
  private final int recordLength;

  private ReduceOp(
      int code,
      String name,
      @Nullable ReduceOp combiner,
      double factor,
      boolean commutative,
      @Nullable LongBinaryOperator integers,
      @Nullable DoubleBinaryOperator floats,
      @Nullable Records<?> records) {
    this.code = code;
    this.name = name;
    this.combiner = combiner == null ? this : combiner;
    this.factor = factor;
    this.commutative = commutative;
    this.integers = integers;
    this.floats = floats;
    this.records = records;
    this.recordLength = records == null ? 1 : records.length;
  }

  private static ReduceOp builtIn(int code, String name, @Nullable ReduceOp combiner) {
    return new ReduceOp(code, name, combiner, 1, true, null, null, null);
  }

  /** Returns the operators that are constants of this class. Later releases may add more. */
  public static List<ReduceOp> values() {
    return VALUES;
  }

  /**
   * Returns the sum times a factor, for floating-point and complex types. All ranks pass the same
   * factor, which is taken as a {@code float} unless the type is FLOAT64 or COMPLEX128. Scans
   * refuse it.
   *
   * @throws IllegalArgumentException if the factor is not finite
   */
  public static ReduceOp scaledSum(double factor) {
    if (!Double.isFinite(factor)) {
      throw new IllegalArgumentException("the factor is " + factor + ", but must be finite");
    }
    return new ReduceOp(
        SCALED_SUM_CODE, "scaledSum(" + factor + ")", SUM, factor, true, null, null, null);
  }

  /**
   * Returns the caller's own operator for integer types. It is folded from the left in rank order,
   * so it need be neither commutative nor associative. Elements are sign-extended, or zero-extended
   * if unsigned, and each result is truncated to the type. It runs on the host, on any thread, and
   * must be pure. Exclusive scans refuse it, since its identity is unknown.
   */
  public static ReduceOp ofIntegers(String name, LongBinaryOperator function) {
    return new ReduceOp(
        USER_CODE, userName(name), null, 1, false, Objects.requireNonNull(function), null, null);
  }

  /**
   * Returns the caller's own operator for floating-point types, under the same rules as {@link
   * #ofIntegers}. Each result is rounded to {@code float} unless the type is FLOAT64.
   */
  public static ReduceOp ofFloatingPoint(String name, DoubleBinaryOperator function) {
    return new ReduceOp(
        USER_CODE, userName(name), null, 1, false, null, Objects.requireNonNull(function), null);
  }

  /**
   * Returns the caller's own operator on records of {@code recordLength} elements, such as pairs or
   * 2x2 matrices. One call of the function combines many records, so it runs at the speed of its
   * own loop, and no record is ever split between two calls. Ranks are folded from the left in rank
   * order, so it need be neither commutative nor associative. It runs on the host, on any thread,
   * and its result must depend on its arguments alone.
   *
   * <p>Every block of a call must be a whole number of records. The calls that divide their data
   * themselves, which are the bucketed, sharded and scalar ones, take only records of one element.
   *
   * @param arrayClass {@code float[]} for FLOAT32, {@code double[]} for FLOAT64, and for any other
   *     type the array of integers of its width, which holds the elements' bits. Complex types are
   *     refused: use records of two floats
   * @param recordLength from 1 to 2^24
   */
  public static <A> ReduceOp ofRecords(
      String name, Class<A> arrayClass, int recordLength, RecordOperator<A> function) {
    if (DataType.values().stream()
        .noneMatch(type -> type.carrier() == arrayClass.getComponentType())) {
      throw new IllegalArgumentException(
          "records are arrays of byte, short, int, long, float or double, not "
              + arrayClass.getSimpleName());
    }
    if (recordLength < 1 || recordLength > MAX_RECORD_LENGTH) {
      throw new IllegalArgumentException(
          "recordLength is " + recordLength + ", but must be from 1 to " + MAX_RECORD_LENGTH);
    }
    return new ReduceOp(
        USER_CODE,
        userName(name) + " on " + arrayClass.getComponentType() + "[" + recordLength + "]",
        null,
        1,
        false,
        null,
        null,
        new Records<>(arrayClass, recordLength, Objects.requireNonNull(function)));
  }

  private static String userName(String name) {
    if (!name.matches("[\\p{Graph} ]{1,64}")) {
      throw new IllegalArgumentException(
          "an operator's name takes 1 to 64 printable ASCII characters");
    }
    return '"' + name + '"';
  }

  /**
   * Returns this operator declared commutative and associative, so that any algorithm may fold it
   * in any order. Built-in operators already are. Records are still folded in rank order.
   */
  public ReduceOp commutative() {
    return commutative
        ? this
        : new ReduceOp(code, "commutative " + name, null, 1, true, integers, floats, records);
  }

  /** Returns whether ranks may be folded in any order. */
  public boolean isCommutative() {
    return commutative;
  }

  /** Returns whether ccl defines it, rather than the user. */
  public boolean isBuiltIn() {
    return code != USER_CODE;
  }

  /** Returns whether this operator is defined for a type. */
  public boolean supports(DataType<?> type) {
    if (records != null) {
      return records.arrayClass.getComponentType() == type.carrier() && !type.isComplex();
    }
    if (type.isFloatingPoint()) {
      return !(this == AND || this == OR || this == XOR || integers != null);
    }
    if (type.isInteger()) {
      return !(code == SCALED_SUM_CODE || floats != null);
    }
    return type.isComplex() ? combiner == SUM || this == PRODUCT : isBuiltIn() && combiner == this;
  }

  /** Says what can be used instead, given a type that this operator does not take. */
  String whyRefused(DataType<?> type) {
    if (type.isComplex()) {
      return "complex types take SUM, PRODUCT, AVG and scaledSum";
    }
    if (records != null) {
      return "it takes types whose elements fit a " + records.arrayClass.getSimpleName();
    }
    if (type == DataType.BOOL) {
      return "bool takes AND, OR, XOR, SUM, PRODUCT, MIN and MAX";
    }
    return type.isFloatingPoint() ? "it takes integer types" : "it takes floating-point types";
  }

  /**
   * Returns a small number that identifies this operator in every release, for tables. All scaled
   * sums share one code, and all users' operators share another. A constant added later may not get
   * the code that follows the last constant's.
   */
  public int code() {
    return code;
  }

  /**
   * Returns a constant's name, such as {@code SUM}. For any other operator it is text, in no fixed
   * format, that holds all that ranks must agree on.
   */
  public String name() {
    return name;
  }

  /**
   * Returns the operator that combines two elements: SUM for AVG and scaled sums, and otherwise
   * this.
   */
  public ReduceOp combiner() {
    return combiner;
  }

  /** Returns a scaled sum's factor, and 1 for any other operator. */
  public double factor() {
    return factor;
  }

  /** Returns the function given to {@link #ofIntegers}, or null for any other operator. */
  public @Nullable LongBinaryOperator integerFunction() {
    return integers;
  }

  /** Returns the function given to {@link #ofFloatingPoint}, or null for any other operator. */
  public @Nullable DoubleBinaryOperator floatingPointFunction() {
    return floats;
  }

  /** Returns the record length given to {@link #ofRecords}, and 1 for any other operator. */
  public int recordLength() {
    return recordLength;
  }

  /** Returns the function given to {@link #ofRecords}, or null for any other operator. */
  public @Nullable RecordOperator<?> recordFunction() {
    return records == null ? null : records.function;
  }

  @Override
  public String toString() {
    return name;
  }
}
