package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

/**
 * A symbolic element: the fold of the same input position of some ranks.
 *
 * @param ranks a bit for each rank that contributed
 * @param tree a hash of the order and bracketing
 * @param leftFold whether it is folded from the left in rank order
 * @param roundings how often a result was stored on the longest path to it
 */
record Term(
    long ranks, long position, long tree, boolean leftFold, int roundings, boolean finished) {
  static final Term IDENTITY = new Term(0, -1, 0, true, 0, false);

  static Term input(int rank, long position) {
    return new Term(1L << rank, position, rank + 1, true, 0, false);
  }

  static Term combine(Term left, Term right) {
    assertNotNull(left, "an operand is undefined");
    assertNotNull(right, "an operand is undefined");
    assertEquals(left.position, right.position, "different positions are combined");
    assertEquals(0, left.ranks & right.ranks, "a rank contributes twice");
    assertFalse(left.finished || right.finished, "a finished value is combined");
    boolean appended = Long.bitCount(right.ranks) == 1 && right.ranks > left.ranks;
    return new Term(
        left.ranks | right.ranks,
        left.position,
        Long.rotateLeft(left.tree * 0x9e3779b97f4a7c15L, 29) + right.tree * 0xbf58476d1ce4e5b9L,
        left.leftFold && appended,
        Math.max(left.roundings, right.roundings) + 1,
        false);
  }

  /** Folds in one step, which rounds once. */
  static Term fold(Term[] operands, boolean finishes) {
    assertTrue(operands.length >= 2, "a fold has fewer than two operands");
    Term sum = operands[0];
    int roundings = 0;
    for (int i = 1; i < operands.length; i++) {
      sum = combine(sum, operands[i]);
      roundings = Math.max(roundings, Math.max(operands[0].roundings, operands[i].roundings));
    }
    return new Term(sum.ranks, sum.position, sum.tree, sum.leftFold, roundings + 1, finishes);
  }

  Term finish() {
    assertFalse(finished, "a value is finished twice");
    return new Term(ranks, position, tree, leftFold, roundings + 1, true);
  }
}
