package io.ccl.stress.rank;

import io.ccl.ReduceOp;
import java.util.List;
import java.util.SplittableRandom;

/**
 * A random call, and its expected result, computed without ccl. Values differ by call, rank and
 * index, and are small enough to sum exactly as floats.
 *
 * @param count the elements in one block
 */
record RandomCall(CallKind operation, boolean floats, ReduceOp op, int count, int root, int salt) {
  /** The most elements in a buffer: two tiles' worth in shared memory. */
  static final int MOST_ELEMENTS = 1 << 18;

  private static final List<CallKind> OPERATIONS = List.of(CallKind.values());

  /** Draws a call whose size is roughly log-uniform. */
  static RandomCall draw(SplittableRandom random, int ranks) {
    CallKind operation = OPERATIONS.get(random.nextInt(OPERATIONS.size()));
    int elements = random.nextInt(MOST_ELEMENTS >> random.nextInt(18));
    boolean blocks = operation.readsAllBlocks() || operation.writesAllBlocks();
    boolean floats = random.nextBoolean();
    ReduceOp op =
        random.nextInt(5) == 0
            ? userSum(floats)
            : random.nextBoolean() ? ReduceOp.SUM : ReduceOp.MAX;
    return new RandomCall(
        operation,
        floats,
        op,
        operation == CallKind.BARRIER ? 0 : blocks ? elements / ranks : elements,
        random.nextInt(ranks),
        random.nextInt());
  }

  /** Returns a call that differs from this one in exactly one field that matters to it. */
  RandomCall disagreeing(SplittableRandom random, int ranks) {
    boolean rooted =
        switch (operation) {
          case BROADCAST, REDUCE, GATHER, SCATTER -> true;
          default -> false;
        };
    boolean reduces = operation.name().contains("REDUCE") || operation == CallKind.SCAN;
    int field = random.nextInt(5);
    if (field == 0 || operation == CallKind.BARRIER) {
      CallKind other = operation == CallKind.SCAN ? CallKind.ALL_REDUCE : CallKind.SCAN;
      return new RandomCall(other, floats, op, count, root, salt);
    }
    if (field == 1 && rooted) {
      return new RandomCall(operation, floats, op, count, (root + 1) % ranks, salt);
    }
    if (field == 2 && reduces) {
      return new RandomCall(operation, floats, ReduceOp.MIN, count, root, salt);
    }
    if (field == 3) {
      return new RandomCall(
          operation, !floats, op == userSum(floats) ? userSum(!floats) : op, count, root, salt);
    }
    int other = count == 0 ? 1 : random.nextBoolean() ? count - 1 : random.nextInt(count);
    return new RandomCall(operation, floats, op, other, root, salt);
  }

  /** Returns the bits of an element of a rank's input. */
  int input(int rank, int index) {
    return bits(value(rank, index));
  }

  /** Returns the bits of an element of a rank's output. */
  int output(int rank, int ranks, int index) {
    return bits(
        switch (operation) {
          case ALL_REDUCE, ALL_REDUCE_OUT_OF_PLACE, REDUCE -> fold(ranks, index);
          case SCAN -> fold(rank + 1, index);
          case REDUCE_SCATTER -> fold(ranks, rank * count + index);
          case BROADCAST -> value(root, index);
          case SCATTER -> value(root, rank * count + index);
          case ALL_GATHER, GATHER -> value(index / count, index % count);
          case ALL_TO_ALL -> value(index / count, rank * count + index % count);
          case SEND_RECEIVE -> value((rank + ranks - 1) % ranks, index);
          case BARRIER -> throw new IllegalStateException("a barrier has no output");
        });
  }

  private static ReduceOp userSum(boolean floats) {
    return floats ? UserSum.FLOATS : UserSum.INTS;
  }

  private int fold(int ranks, int index) {
    int result = value(0, index);
    for (int rank = 1; rank < ranks; rank++) {
      int next = value(rank, index);
      result =
          op == ReduceOp.SUM || op == userSum(floats)
              ? result + next
              : op == ReduceOp.MAX ? Math.max(result, next) : Math.min(result, next);
    }
    return result;
  }

  private int value(int rank, int index) {
    return ((salt + index + rank * 1_000_003) * 0x9e3779b1) >>> 16;
  }

  private int bits(int value) {
    return floats ? Float.floatToRawIntBits((float) value) : value;
  }
}
