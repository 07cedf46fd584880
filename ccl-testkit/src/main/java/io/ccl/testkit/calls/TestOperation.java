package io.ccl.testkit.calls;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import io.ccl.testkit.data.ElementBits;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A collective with a type and an operator that it supports. A collective that does not reduce has
 * SUM as a placeholder.
 */
public record TestOperation(Collective collective, DataType<?> type, ReduceOp op) {
  /** The constants of {@link ReduceOp}, and a scaled sum. */
  public static final List<ReduceOp> BUILT_IN =
      Stream.concat(ReduceOp.values().stream(), Stream.of(ReduceOp.scaledSum(0.3))).toList();

  // Neither commutative nor associative.
  private static final List<ReduceOp> USER_DEFINED =
      List.of(
          ReduceOp.ofIntegers("31a+b", (a, b) -> 31 * a + b),
          ReduceOp.ofFloatingPoint("a/3-b", (a, b) -> a / 3 - b));

  private static final List<TestOperation> ALL = combinations();

  /** Returns every combination that ccl supports, the simplest first. */
  public static List<TestOperation> all() {
    return ALL;
  }

  /** Returns the combinations that have no user-defined operator. */
  public static List<TestOperation> builtIn() {
    return ALL.stream().filter(operation -> operation.op.isBuiltIn()).toList();
  }

  public boolean reduces() {
    return switch (collective) {
      case ALL_REDUCE, REDUCE, REDUCE_SCATTER, SCAN, EXCLUSIVE_SCAN -> true;
      default -> false;
    };
  }

  public boolean hasRoot() {
    return switch (collective) {
      case BROADCAST, REDUCE, GATHER, SCATTER -> true;
      default -> false;
    };
  }

  @Override
  public String toString() {
    return collective.methodName() + " " + type + (reduces() ? " " + op : "");
  }

  private boolean isLegal() {
    if (!reduces()) {
      return op == ReduceOp.SUM && (collective != Collective.BARRIER || type == DataType.INT8);
    }
    return op.supports(type)
        && switch (collective) {
          case SCAN -> op.combiner() == op;
          case EXCLUSIVE_SCAN -> op.combiner() == op && op.isBuiltIn();
          default -> true;
        };
  }

  private static List<TestOperation> combinations() {
    List<TestOperation> all = new ArrayList<>();
    for (Collective collective : Collective.values()) {
      for (ReduceOp op : Stream.concat(BUILT_IN.stream(), USER_DEFINED.stream()).toList()) {
        ElementBits.TYPES.forEach(type -> all.add(new TestOperation(collective, type, op)));
      }
    }
    return all.stream().filter(TestOperation::isLegal).toList();
  }
}
