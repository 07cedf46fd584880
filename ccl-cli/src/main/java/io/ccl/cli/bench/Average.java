package io.ccl.cli.bench;

import io.ccl.ReduceOp;
import io.ccl.cli.support.UsageException;

/** How the ranks' times are combined. The order is that of nccl-tests' {@code -a} values. */
enum Average {
  RANK0("rank 0's", ReduceOp.MAX),
  AVG("all ranks'", ReduceOp.AVG),
  MIN("the fastest rank's", ReduceOp.MIN),
  MAX("the slowest rank's", ReduceOp.MAX);

  /** Goes before "mean time per call". */
  final String whose;

  @SuppressWarnings("ImmutableEnumChecker") // The built-in operators are immutable.
  final ReduceOp op;

  Average(String whose, ReduceOp op) {
    this.whose = whose;
    this.op = op;
  }

  static Average numbered(int number) {
    UsageException.unless(
        number >= 0 && number < values().length,
        "-a is " + number + ", but takes 0 (rank 0), 1 (mean), 2 (fastest) or 3 (slowest)");
    return values()[number];
  }

  /** Returns what a rank contributes to the reduction by {@link #op}. */
  double contribution(int rank, double seconds) {
    return this == RANK0 && rank != 0 ? 0 : seconds;
  }
}
