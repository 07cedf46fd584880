package io.ccl.algorithms.patterns;

/**
 * Data flows up or down a binomial tree, in which member i's parent is i with its lowest set bit
 * cleared.
 *
 * <p>Cost: log n messages in a row, twice that for all-reduce and barrier, and only n - 1 each way
 * in all; the root moves m log n bytes, or n - 1 blocks. Preconditions: a commutative operator
 * whose partial results may be rounded. Fold order: each member, then its subtrees from the
 * smallest.
 */
final class BinomialTree {
  private BinomialTree() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team tree = call.placement().byHost().startingAt(call.root());
    switch (call.collective()) {
      case BROADCAST -> broadcast(b, tree, tile.output());
      case REDUCE -> {
        Range work = call.isRoot() ? tile.output() : b.scratch(tile.input().count());
        reduce(b, tree, work, tile.input());
      }
      case ALL_REDUCE -> {
        reduce(b, tree, tile.output(), tile.input());
        broadcast(b, tree, tile.output());
      }
      case GATHER -> gather(b, tree, tile);
      case SCATTER -> scatter(b, tree, tile);
      case BARRIER -> barrier(b, tree);
      default -> throw call.unsupported();
    }
  }

  /** Broadcasts from the first member. */
  static void broadcast(ScheduleBuilder b, Team tree, Range data) {
    if (tree.me() > 0) {
      b.receive(parent(tree), data);
      b.endRound();
    }
    for (int gap = widestGap(tree); gap > 0; gap /= 2) {
      b.send(tree.rank(tree.me() + gap), data);
    }
    b.endRound();
  }

  /** Reduces into the first member's work range; the others may overwrite theirs. */
  static void reduce(ScheduleBuilder b, Team tree, Range work, Range in) {
    Range partial = in;
    for (int gap = 1; gap <= widestGap(tree); gap *= 2) {
      b.receiveRight(tree.rank(tree.me() + gap), work, partial);
      partial = work;
    }
    b.endRound();
    if (tree.me() > 0) {
      b.send(parent(tree), partial);
    } else {
      b.copy(work, partial);
      b.finish(work);
    }
    b.endRound();
  }

  private static void barrier(ScheduleBuilder b, Team tree) {
    Range token = b.scratch(1);
    for (int gap = 1; gap <= widestGap(tree); gap *= 2) {
      b.receive(tree.rank(tree.me() + gap), b.scratch(1));
    }
    b.endRound();
    if (tree.me() > 0) {
      b.send(parent(tree), token);
      b.endRound();
    }
    broadcast(b, tree, token);
  }

  private static void gather(ScheduleBuilder b, Team tree, Tile tile) {
    long[] starts = tile.packedStarts(tree);
    Range held = tile.input();
    if (widestGap(tree) > 0) {
      held = b.scratch(subtreeCount(tree, starts));
      b.copy(held.slice(0, tile.input().count()), tile.input());
    }
    for (int gap = 1; gap <= widestGap(tree); gap *= 2) {
      b.receive(tree.rank(tree.me() + gap), childPart(tree, held, starts, gap));
    }
    b.endRound();
    if (tree.me() > 0) {
      b.send(parent(tree), held);
    } else {
      Packing.unpack(b, tree, tile, held);
    }
  }

  private static void scatter(ScheduleBuilder b, Team tree, Tile tile) {
    long[] starts = tile.packedStarts(tree);
    Range held;
    if (tree.me() == 0) {
      held = Packing.pack(b, tree, tile);
    } else {
      held = widestGap(tree) > 0 ? b.scratch(subtreeCount(tree, starts)) : tile.output();
      b.receive(parent(tree), held);
      b.endRound();
    }
    for (int gap = widestGap(tree); gap > 0; gap /= 2) {
      b.send(tree.rank(tree.me() + gap), childPart(tree, held, starts, gap));
    }
    Range own = tree.me() == 0 ? tile.input(tree.rank(0)) : held.slice(0, tile.output().count());
    b.copy(tile.output(), own);
  }

  private static long subtreeCount(Team tree, long[] starts) {
    return starts[tree.me() + subtreeSize(tree)] - starts[tree.me()];
  }

  /** Returns the part of this member's blocks that belongs to a child's subtree. */
  private static Range childPart(Team tree, Range held, long[] starts, int gap) {
    int child = tree.me() + gap;
    long base = starts[tree.me()];
    return held.between(starts[child] - base, starts[Math.min(child + gap, tree.size())] - base);
  }

  private static int parent(Team tree) {
    return tree.rank(tree.me() - Integer.lowestOneBit(tree.me()));
  }

  private static int subtreeSize(Team tree) {
    int me = tree.me();
    return me == 0 ? tree.size() : Math.min(Integer.lowestOneBit(me), tree.size() - me);
  }

  /** Returns the distance in indices to this member's last child, or 0 for a leaf. */
  private static int widestGap(Team tree) {
    return Integer.highestOneBit(subtreeSize(tree) - 1);
  }
}
