package io.ccl.algorithms.patterns;

/**
 * Transfers between one rank and all the others, shared by several algorithms. None ends its round.
 */
final class Star {
  private Star() {}

  /** Sends the same range to every other member. */
  static void sendToAll(ScheduleBuilder b, Team team, Range source) {
    for (int i = 1; i < team.size(); i++) {
      b.send(team.rank(team.me() + i), source);
    }
  }

  /** Sends shard i to member i, for the first {@code owners} members. */
  static void sendShards(ScheduleBuilder b, Team team, Range source, int owners) {
    for (int i = 1; i <= owners; i++) {
      int owner = (team.me() + i) % owners;
      if (owner != team.me()) {
        b.send(team.rank(owner), source.shard(owner, owners));
      }
    }
  }

  /** Receives shard i from member i, for the first {@code owners} members. */
  static void receiveShards(ScheduleBuilder b, Team team, Range target, int owners) {
    for (int i = 1; i <= owners; i++) {
      int owner = Math.floorMod(team.me() - i, owners);
      if (owner != team.me()) {
        b.receive(team.rank(owner), target.shard(owner, owners));
      }
    }
  }

  /**
   * Folds what every other member sends onto this rank's own, as it arrives, in descending order
   * from this rank. Returns where the result is: the target, unless this rank is alone.
   */
  static Range foldInAnyOrder(ScheduleBuilder b, Team team, Range target, Range own) {
    Range partial = own;
    for (int i = 1; i < team.size(); i++) {
      b.receiveLeft(team.rank(team.me() - i), target, partial);
      partial = target;
    }
    return partial;
  }

  /** Folds all ranks' contributions in the order that the call requires, the last step included. */
  static void fold(ScheduleBuilder b, CallSpec call, Range target, Range own) {
    if (call.foldOrder() == FoldOrder.ANY_ORDER && call.rank() > 1) {
      b.finish(foldInAnyOrder(b, call.placement().world(), target, own));
    } else if (call.foldOrder() == FoldOrder.AT_ONCE) {
      foldAtOnce(b, call.rank(), call.size(), target, own);
    } else {
      foldInRankOrder(b, call.rank(), call.size(), target, own);
    }
  }

  /**
   * Collects the contributions of the first {@code ranks} ranks in scratch, and folds them in one
   * step.
   */
  static void foldAtOnce(ScheduleBuilder b, int rank, int ranks, Range target, Range own) {
    b.fold(target, stage(b, rank, ranks, own), ranks);
  }

  /**
   * Returns scratch in which the contributions of the first {@code ranks} ranks will lie end to
   * end.
   */
  static Range stage(ScheduleBuilder b, int rank, int ranks, Range own) {
    long count = own.count();
    Range staged = b.scratch(ranks * count);
    for (int r = 0; r < ranks; r++) {
      if (r == rank) {
        b.copy(staged.slice(r * count, count), own);
      } else {
        b.receive(r, staged.slice(r * count, count));
      }
    }
    return staged;
  }

  /**
   * Folds the contributions of the first {@code ranks} ranks from the left. They are at least two,
   * and include this one. Rank 2 and above add their own contribution in a local step, which runs
   * after all receives, so they receive those of higher ranks into scratch.
   */
  static void foldInRankOrder(ScheduleBuilder b, int rank, int ranks, Range target, Range own) {
    if (rank == 0) {
      b.receiveRight(1, target, own);
    } else if (rank == 1) {
      b.receiveLeft(0, target, own);
    } else {
      Range partial = b.same(target, own) ? b.scratch(own.count()) : target;
      b.receive(0, partial);
      for (int r = 1; r < rank; r++) {
        b.receiveRight(r, partial, partial);
      }
      b.reduce(target, partial, own);
    }
    for (int r = Math.max(2, rank + 1); r < ranks; r++) {
      if (rank < 2) {
        b.receiveRight(r, target, target);
      } else {
        Range staged = b.scratch(own.count());
        b.receive(r, staged);
        b.reduce(target, target, staged);
      }
    }
    b.finish(target);
  }

  /** Receives a barrier's token from every other member. */
  static void receiveTokens(ScheduleBuilder b, Team team) {
    for (int i = 1; i < team.size(); i++) {
      b.receive(team.rank(team.me() - i), b.scratch(1));
    }
  }
}
