package io.ccl.algorithms.patterns;

import io.ccl.spi.Collective;

/**
 * The direct scan: a shard's owner computes all of its prefixes, and sends each to its rank.
 *
 * <p>Cost: 2 rounds; 2 m bytes through a rank; n - 1 peers. Preconditions: none. Fold order: from
 * the left in rank order; if the call requires it, each prefix in one step, for which a rank
 * reduces n m / 2 bytes.
 */
final class DirectScan {
  private DirectScan() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team world = call.placement().world();
    int rank = call.rank();
    int contributors = call.prefixLength(call.size() - 1);
    Range own = tile.output().shard(rank, call.size());
    if (rank < contributors) {
      Star.sendShards(b, world, tile.input(), call.size());
    }
    Range[] prefixes =
        call.foldOrder() == FoldOrder.AT_ONCE
            ? prefixesAtOnce(b, rank, contributors, own)
            : prefixes(b, call, contributors, own);
    b.endRound();

    for (int r = 1; r < call.size(); r++) {
      if (r != rank) {
        b.send(r, prefixes[call.prefixLength(r) - 1]);
      }
    }
    if (rank > 0) {
      Star.receiveShards(b, world, tile.output(), call.size());
      b.copy(own, prefixes[call.prefixLength(rank) - 1]);
    } else if (call.collective() == Collective.EXCLUSIVE_SCAN) {
      b.identity(tile.output());
    }
  }

  /** Returns where the fold of ranks 0 to i will be, for each i that some rank needs. */
  private static Range[] prefixes(ScheduleBuilder b, CallSpec call, int contributors, Range own) {
    int rank = call.rank();
    boolean inclusive = call.collective() == Collective.SCAN;
    Range[] prefixes = new Range[contributors];
    int next = 1;
    if (rank == 0) {
      prefixes[0] = own;
    } else if (rank == 1 && inclusive) {
      b.receiveLeft(0, own, own);
      prefixes[next++] = own;
    } else {
      prefixes[0] = b.scratch(own.count());
      b.receive(0, prefixes[0]);
    }
    boolean afterLocalStep = false;
    for (int r = next; r < contributors; r++) {
      prefixes[r] = r == rank && inclusive ? own : b.scratch(own.count());
      if (r == rank) {
        b.reduce(prefixes[r], prefixes[r - 1], own);
        afterLocalStep = true;
      } else if (afterLocalStep) {
        b.receive(r, prefixes[r]);
        b.reduce(prefixes[r], prefixes[r - 1], prefixes[r]);
      } else {
        b.receiveRight(r, prefixes[r], prefixes[r - 1]);
      }
    }
    return prefixes;
  }

  private static Range[] prefixesAtOnce(ScheduleBuilder b, int rank, int contributors, Range own) {
    Range staged = Star.stage(b, rank, contributors, own);
    Range[] prefixes = new Range[contributors];
    prefixes[0] = staged.slice(0, own.count());
    for (int r = 1; r < contributors; r++) {
      prefixes[r] = b.scratch(own.count());
      b.fold(prefixes[r], staged.slice(0, (r + 1) * own.count()), r + 1);
    }
    return prefixes;
  }
}
