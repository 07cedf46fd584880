package io.ccl.algorithms.patterns;

/** How strictly a call must combine contributions, from the loosest to the strictest. */
public enum FoldOrder {
  /** In any order that is the same on all ranks. */
  ANY_ORDER,
  /** From the left, in rank order. */
  RANK_ORDER,
  /** In rank order and in a single step, so that a 16-bit float is rounded once. */
  AT_ONCE
}
