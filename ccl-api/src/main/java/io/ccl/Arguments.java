package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Operation;
import io.ccl.spi.Collective;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks a collective's arguments against each other, for its blocking and non-blocking forms. */
final class Arguments {
  private final int rank;
  private final int size;

  Arguments(Engine engine) {
    this.rank = engine.rank();
    this.size = engine.size();
  }

  /** Checks a collective with equal blocks, whose operator has been checked. */
  <T> Operation<@Nullable Void> operation(
      Collective collective,
      @Nullable DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      @Nullable ReduceOp op,
      int root) {
    Buffer<T> input = input(collective, in, root);
    Buffer<T> output = output(collective, out, root);
    Operation<@Nullable Void> operation = new Operation<>();
    operation.count = blockCount(collective, input, output);
    return operation.set(Operation.Kind.COLLECTIVE, collective, input, output, op, root);
  }

  static Operation<@Nullable Void> barrier() {
    return new Operation<@Nullable Void>()
        .set(Operation.Kind.COLLECTIVE, Collective.BARRIER, null, null, null, 0);
  }

  /** Checks the root, and returns the input, or null if this rank ignores it. */
  <T> @Nullable Buffer<T> input(Collective collective, @Nullable DeviceBuffer<T> in, int root) {
    rank(root, "root");
    return collective == Collective.SCATTER && rank != root ? null : Buffer.of(in, "in");
  }

  /** Returns the output, or null if this rank ignores it. */
  <T> @Nullable Buffer<T> output(Collective collective, @Nullable DeviceBuffer<T> out, int root) {
    boolean rootOnly = collective == Collective.GATHER || collective == Collective.REDUCE;
    return rootOnly && rank != root ? null : Buffer.of(out, "out");
  }

  /** Checks that the input and the output fit together, and returns the elements in one block. */
  long blockCount(Collective collective, @Nullable Buffer<?> in, @Nullable Buffer<?> out) {
    if (in == null || out == null) {
      return Objects.requireNonNull(in == null ? out : in).count();
    }
    return switch (collective) {
      case ALL_GATHER, GATHER -> block(collective, in, "in", out, "out");
      case REDUCE_SCATTER, SCATTER -> block(collective, out, "out", in, "in");
      case ALL_TO_ALL -> {
        if (in.count() % size != 0) {
          throw new IllegalArgumentException(
              "allToAll: in has %d elements, which is no multiple of the %d ranks"
                  .formatted(in.count(), size));
        }
        yield sameLength(collective, in, out) / size;
      }
      default -> sameLength(collective, in, out);
    };
  }

  void rank(int value, String name) {
    if (value < 0 || value >= size) {
      throw new IllegalArgumentException(
          "%s is %d, but ranks are from 0 to %d".formatted(name, value, size - 1));
    }
  }

  /** Returns a copy of a subgroup's ranks. */
  List<Integer> members(List<Integer> ranks) {
    List<Integer> members = List.copyOf(ranks);
    members.forEach(member -> rank(member, "a rank of the subgroup"));
    if (Set.copyOf(members).size() != members.size()) {
      throw new IllegalArgumentException("subgroup: " + members + " names a rank twice");
    }
    if (!members.contains(rank)) {
      throw new IllegalArgumentException(
          "subgroup: rank %d is not among %s: only the members call it".formatted(rank, members));
    }
    return members;
  }

  /** Checks the operator of a collective with equal blocks. */
  void operator(Collective collective, ReduceOp op, Buffer<?> in) {
    checkType(collective, op, in.type());
    if (op.recordLength() > 1) {
      wholeRecords(op, collective == Collective.REDUCE_SCATTER ? in.count() / size : in.count());
    }
  }

  /** Checks the operator of a call that may divide its data at any element. */
  static void operator(Collective collective, ReduceOp op, DataType<?> type) {
    checkType(collective, op, type);
    if (op.recordLength() > 1) {
      throw new IllegalArgumentException(
          "this call would split the records of "
              + op
              + ": use allReduce on a buffer, reduce, reduceScatter or a scan");
    }
  }

  /** Checks the description of a collective that is not run. */
  static void checkQuery(
      Collective collective, DataType<?> type, long count, @Nullable ReduceOp op) {
    boolean reduces =
        switch (collective) {
          case ALL_REDUCE, REDUCE, REDUCE_SCATTER, SCAN, EXCLUSIVE_SCAN -> true;
          default -> false;
        };
    if (reduces != (op != null)) {
      throw new IllegalArgumentException(
          collective.methodName()
              + (reduces ? " needs an operator" : " takes no operator: pass null"));
    }
    if (count < 0 || count > (1L << 48) / type.byteSize()) {
      throw new IllegalArgumentException(
          "count is " + count + ", but a block has from 0 to 2^48 bytes");
    }
    if (op != null) {
      checkType(collective, op, type);
      wholeRecords(op, count);
    }
  }

  static void wholeRecords(ReduceOp op, long count) {
    if (count % op.recordLength() != 0) {
      throw new IllegalArgumentException(
          "a block of %d elements is no whole number of the records of %s".formatted(count, op));
    }
  }

  static void checkType(Collective collective, ReduceOp op, DataType<?> type) {
    boolean scans = collective == Collective.SCAN || collective == Collective.EXCLUSIVE_SCAN;
    if (!Objects.requireNonNull(op, "op").supports(type) || scans) {
      checkUnusualOperator(collective, op, type);
    }
  }

  private static void checkUnusualOperator(Collective collective, ReduceOp op, DataType<?> type) {
    if (!op.supports(type)) {
      throw new IllegalArgumentException(
          op + " is not defined for " + type + ": " + op.whyRefused(type));
    }
    boolean exclusive = collective == Collective.EXCLUSIVE_SCAN;
    if ((exclusive || collective == Collective.SCAN) && op.combiner() != op) {
      throw new IllegalArgumentException(op + " is not defined for a scan: use SUM and scale it");
    }
    if (exclusive && !op.isBuiltIn() && op.recordFunction() == null) {
      throw new IllegalArgumentException(
          "exclusiveScan does not know the identity of "
              + op
              + ": use scan, or ReduceOp.ofRecords");
    }
  }

  static void sameType(Buffer<?> one, Buffer<?> other) {
    if (one.type() != other.type()) {
      throw new IllegalArgumentException(
          "the buffers are of different types: " + one.type() + " and " + other.type());
    }
  }

  /** Refuses overlap, unless {@code part} starts at this element of {@code whole}. */
  static void disjointOrAt(Buffer<?> part, Buffer<?> whole, long index) {
    sameType(part, whole);
    if (part.overlap(whole) && part.distanceFrom(whole) != index * part.type().byteSize()) {
      throw new IllegalArgumentException(
          "in and out overlap in part: use separate buffers or, in place, "
              + (part.count() == whole.count()
                  ? "the same range"
                  : "this rank's own block, which starts at element " + index));
    }
  }

  private long block(
      Collective collective, Buffer<?> one, String oneName, Buffer<?> all, String allName) {
    long count = one.count();
    if (Math.multiplyHigh(count, size) != 0 || all.count() != count * size) {
      throw new IllegalArgumentException(
          "%s: %s has %d elements, but must have %d ranks x %d, the length of %s"
              .formatted(collective.methodName(), allName, all.count(), size, count, oneName));
    }
    disjointOrAt(one, all, rank * count);
    return count;
  }

  private static long sameLength(Collective collective, Buffer<?> in, Buffer<?> out) {
    if (in != out) {
      if (in.count() != out.count()) {
        throw new IllegalArgumentException(
            "%s: in has %d elements but out has %d: they must be equal"
                .formatted(collective.methodName(), in.count(), out.count()));
      }
      disjointOrAt(in, out, 0);
    }
    return in.count();
  }
}
