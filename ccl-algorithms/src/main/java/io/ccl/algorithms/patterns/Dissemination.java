package io.ccl.algorithms.patterns;

/**
 * In round k each rank sends all the data that it has so far to the rank 2^k away. Reductions
 * gather the raw contributions like this, and fold at the end.
 *
 * <p>Cost: log n rounds, rounded up, and (n - 1) m bytes. Preconditions: none. Fold order: from the
 * left in rank order, in one step.
 */
final class Dissemination {
  private Dissemination() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team world = call.placement().world();
    switch (call.collective()) {
      case BARRIER -> barrier(b, world);
      case ALL_GATHER -> Packing.unpack(b, world, tile, gatherInputs(b, world, tile));
      case ALL_REDUCE -> b.fold(tile.output(), gatherInputs(b, world, tile), world.size());
      case REDUCE -> {
        Range inputs = gatherInputs(b, world, tile);
        if (call.isRoot()) {
          b.fold(tile.output(), inputs, world.size());
        }
      }
      case SCAN, EXCLUSIVE_SCAN -> scan(b, call, tile.output());
      default -> throw call.unsupported();
    }
  }

  static void barrier(ScheduleBuilder b, Team team) {
    Range sentToken = b.scratch(1);
    Range receivedToken = b.scratch(1);
    for (int gap = 1; gap < team.size(); gap *= 2) {
      b.send(team.rank(team.me() + gap), sentToken);
      b.receive(team.rank(team.me() - gap), receivedToken);
      b.endRound();
    }
  }

  private static Range gatherInputs(ScheduleBuilder b, Team world, Tile tile) {
    long[] starts = tile.packedStarts(world);
    Range store = b.scratch(2 * starts[world.size()]);
    b.copy(store.between(starts[world.me()], starts[world.me() + 1]), tile.input());
    b.endRound();
    return allGather(b, world, store, starts);
  }

  /**
   * Returns the first half of the store, filled with all members' parts. Member i begins with its
   * own between starts i and i + 1. Parts that wrap around are received into the second half, so
   * that every message is one range.
   */
  static Range allGather(ScheduleBuilder b, Team team, Range store, long[] starts) {
    int n = team.size();
    int me = team.me();
    for (int gap = 1; gap < n; gap *= 2) {
      int parts = Math.min(gap, n - gap);
      b.send(team.rank(me - gap), parts(store, starts, me, parts));
      b.receive(team.rank(me + gap), parts(store, starts, me + gap, parts));
      b.endRound();
    }
    b.copy(store.slice(0, starts[me]), store.slice(starts[n], starts[me]));
    b.endRound();
    return store.slice(0, starts[n]);
  }

  private static Range parts(Range store, long[] starts, int first, int parts) {
    int n = starts.length - 1;
    int end = first + parts;
    return store.between(
        first / n * starts[n] + starts[first % n], end / n * starts[n] + starts[end % n]);
  }

  private static void scan(ScheduleBuilder b, CallSpec call, Range data) {
    int me = call.rank();
    long count = data.count();
    Range inputs = b.scratch((me + 1) * count);
    b.copy(inputs.slice(me * count, count), data);
    b.endRound();
    for (int gap = 1; gap < call.size(); gap *= 2) {
      if (me + gap < call.size()) {
        b.send(me + gap, inputs.between(Math.max(0, me + 1 - gap) * count, (me + 1) * count));
      }
      if (me >= gap) {
        int end = me + 1 - gap;
        b.receive(me - gap, inputs.between(Math.max(0, end - gap) * count, end * count));
      }
      b.endRound();
    }
    int ranks = call.prefixLength(me);
    b.fold(data, inputs.slice(0, ranks * count), ranks);
  }
}
