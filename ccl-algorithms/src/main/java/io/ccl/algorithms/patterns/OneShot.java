package io.ccl.algorithms.patterns;

/**
 * Every rank sends all it has to every rank that needs it.
 *
 * <p>Cost: 1 round; up to (n - 1) m bytes through a rank. Preconditions: none. Fold order: from the
 * left in rank order, in one step if the call requires it. If any order will do, a reduce folds
 * ranks in descending order from the root.
 */
final class OneShot {
  private OneShot() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team world = call.placement().world();
    switch (call.collective()) {
      case ALL_REDUCE -> {
        Star.sendToAll(b, world, tile.input());
        foldWhileSending(b, call, call.size(), tile);
      }
      case REDUCE -> {
        if (call.isRoot()) {
          Star.fold(b, call, tile.output(), tile.input());
        } else {
          b.send(call.root(), tile.input());
        }
      }
      case BROADCAST -> broadcast(b, world.startingAt(call.root()), tile.output());
      case SCAN, EXCLUSIVE_SCAN -> scan(b, call, tile);
      case BARRIER -> {
        Star.sendToAll(b, world, b.scratch(1));
        Star.receiveTokens(b, world);
      }
      default -> throw call.unsupported();
    }
  }

  /** Broadcasts from the team's first member. */
  static void broadcast(ScheduleBuilder b, Team team, Range data) {
    if (team.me() == 0) {
      Star.sendToAll(b, team, data);
    } else {
      b.receive(team.rank(0), data);
    }
    b.endRound();
  }

  private static void scan(ScheduleBuilder b, CallSpec call, Tile tile) {
    for (int r = call.rank() + 1; r < call.size(); r++) {
      b.send(r, tile.input());
    }
    int ranks = call.prefixLength(call.rank());
    if (ranks == 1 && call.rank() == 1 && call.size() == 2) {
      b.receive(0, tile.output());
    } else if (ranks != 1 || call.rank() != 0) {
      foldWhileSending(b, call, ranks, tile);
    }
  }

  /**
   * Only a round's sole receive may overwrite what is being sent, so several receives go to
   * scratch.
   */
  private static void foldWhileSending(ScheduleBuilder b, CallSpec call, int ranks, Tile tile) {
    if (ranks == 2 && call.rank() < 2 && call.foldOrder() != FoldOrder.AT_ONCE) {
      Star.foldInRankOrder(b, call.rank(), ranks, tile.output(), tile.input());
    } else {
      Star.foldAtOnce(b, call.rank(), ranks, tile.output(), tile.input());
    }
  }
}
