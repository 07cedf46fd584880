package io.ccl.algorithms;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.algorithms.patterns.CallSpec;
import io.ccl.algorithms.patterns.FoldOrder;
import io.ccl.internal.ElementFormat;
import org.jspecify.annotations.Nullable;

/**
 * The settings that choose algorithms, which must be equal on all ranks. The first that suits a
 * call wins: the forced algorithm, a row of the tuning table, the built-in table.
 */
public final class Selection {
  private final @Nullable Algorithm forced;
  private final boolean reproducible;
  private final TuningTable table;

  private Selection(@Nullable Algorithm forced, boolean reproducible, TuningTable table) {
    this.forced = forced;
    this.reproducible = reproducible;
    this.table = table;
  }

  /**
   * Parses the settings.
   *
   * @param forcedAlgorithm a name, or empty or {@code auto} for none
   * @param reproducible whether every reduction must be the left fold in rank order
   * @param tuningTable the text of a table, or empty for none
   * @throws IllegalArgumentException if the name is unknown or the table is malformed
   */
  public static Selection of(String forcedAlgorithm, boolean reproducible, String tuningTable) {
    boolean auto = forcedAlgorithm.isBlank() || forcedAlgorithm.strip().equalsIgnoreCase("auto");
    return new Selection(
        auto ? null : AlgorithmNames.algorithm(forcedAlgorithm),
        reproducible,
        TuningTable.parse(tuningTable));
  }

  /** Returns readable text that is equal on ranks that choose the same algorithms. */
  public String fingerprint() {
    return String.join(
        ", ",
        "algorithm ".concat(forced == null ? "auto" : forced.label()),
        reproducible ? "reproducible on" : "reproducible off",
        "tuning table ".concat(table.fingerprint()));
  }

  @Nullable Algorithm forced() {
    return forced;
  }

  FoldOrder foldOrder(DataType<?> type, @Nullable ReduceOp op, int ranks) {
    if (op == null) {
      return FoldOrder.ANY_ORDER;
    }
    boolean smallFloat = ElementFormat.of(type).isSmallFloat();
    boolean inexact = op != ReduceOp.MIN && op != ReduceOp.MAX;
    boolean severalSteps = ranks > 2 || op.combiner() != op;
    // A transport may deliver part of a record, so records are never reduced as they arrive.
    if ((smallFloat && inexact && severalSteps) || op.recordFunction() != null) {
      return FoldOrder.AT_ONCE;
    }
    return reproducible || !op.isCommutative() ? FoldOrder.RANK_ORDER : FoldOrder.ANY_ORDER;
  }

  /** Returns the algorithm that the user's settings give a call, if they give it one. */
  @Nullable Algorithm configured(CallSpec call, int ranks, long blockBytes) {
    return forced != null && forced.suits(call) ? forced : table.choose(call, ranks, blockBytes);
  }

  /**
   * Chooses for an all-to-all with a count for each peer. Ranks know only their own counts, so the
   * choice cannot depend on counts, and no rank can forward a block.
   */
  Algorithm chooseExchange(Topology topology) {
    if (topology.size() == 1) {
      return Algorithm.LOCAL;
    }
    return forced == Algorithm.DIRECT || forced == Algorithm.PAIRWISE
        ? forced
        : DefaultTable.chooseExchange(topology);
  }
}
