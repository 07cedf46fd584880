package io.ccl.algorithms.patterns;

/**
 * The ranks that run an algorithm together, in the order that it uses them, and this rank's index
 * among them. A <em>member</em> is such an index.
 */
final class Team {
  private final int[] ranks;
  private final int me;

  Team(int[] ranks, int ownRank) {
    this.ranks = ranks;
    this.me = indexOf(ranks, ownRank);
  }

  private static int indexOf(int[] ranks, int rank) {
    int index = 0;
    while (ranks[index] != rank) {
      index++;
    }
    return index;
  }

  int size() {
    return ranks.length;
  }

  /** Returns this rank's index. */
  int me() {
    return me;
  }

  /** Returns the rank at an index, which wraps around. */
  int rank(int index) {
    return ranks[Math.floorMod(index, ranks.length)];
  }

  /** Returns the same cycle of ranks, with the given one at index 0. */
  Team startingAt(int rank) {
    int first = indexOf(ranks, rank);
    int[] rotated = new int[ranks.length];
    for (int i = 0; i < rotated.length; i++) {
      rotated[i] = rank(first + i);
    }
    return new Team(rotated, ranks[me]);
  }
}
