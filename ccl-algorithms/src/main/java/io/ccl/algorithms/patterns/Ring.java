package io.ccl.algorithms.patterns;

/**
 * Blocks or shards go round a ring that is ordered host by host.
 *
 * <p>Cost: n - 1 rounds of one block, or 2 (n - 1) rounds of m / n bytes for all-reduce; 2 peers.
 * Preconditions: a commutative operator whose partial results may be rounded. Fold order: round the
 * ring, ending at the owner.
 */
final class Ring {
  private Ring() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team ring = call.placement().byHost();
    switch (call.collective()) {
      case ALL_REDUCE -> allReduce(b, ring, tile.output(), tile.input());
      case ALL_GATHER -> allGather(b, ring, tile);
      case REDUCE_SCATTER -> reduceScatter(b, ring, tile);
      default -> throw call.unsupported();
    }
  }

  /** The ring must have at least two members. */
  static void allReduce(ScheduleBuilder b, Team ring, Range out, Range in) {
    int n = ring.size();
    int me = ring.me();
    for (int i = 1; i < n; i++) {
      b.send(ring.rank(me + 1), (i == 1 ? in : out).shard(me - i, n));
      b.receiveLeft(ring.rank(me - 1), out.shard(me - i - 1, n), in.shard(me - i - 1, n));
      b.endRound();
    }
    b.finish(out.shard(me, n));
    b.endRound();
    for (int i = 0; i < n - 1; i++) {
      b.send(ring.rank(me + 1), out.shard(me - i, n));
      b.receive(ring.rank(me - 1), out.shard(me - i - 1, n));
      b.endRound();
    }
  }

  private static void allGather(ScheduleBuilder b, Team ring, Tile tile) {
    int me = ring.me();
    for (int i = 0; i < ring.size() - 1; i++) {
      b.send(ring.rank(me + 1), i == 0 ? tile.input() : tile.output(ring.rank(me - i)));
      b.receive(ring.rank(me - 1), tile.output(ring.rank(me - i - 1)));
      b.endRound();
    }
    b.copy(tile.output(ring.rank(me)), tile.input());
  }

  private static void reduceScatter(ScheduleBuilder b, Team ring, Tile tile) {
    int me = ring.me();
    Range[] buffers = {b.scratch(tile.longest()), b.scratch(tile.longest())};
    Range partial = tile.input(ring.rank(me - 1));
    for (int i = 1; i < ring.size(); i++) {
      b.send(ring.rank(me + 1), partial);
      Range own = tile.input(ring.rank(me - i - 1));
      partial = i == ring.size() - 1 ? tile.output() : buffers[(i - 1) % 2].slice(0, own.count());
      b.receiveLeft(ring.rank(me - 1), partial, own);
      b.endRound();
    }
    b.finish(partial);
  }
}
