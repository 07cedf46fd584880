package io.ccl.algorithms.patterns;

import io.ccl.spi.Collective;

/**
 * Chunks flow along a chain, each rank forwarding one while it receives the next.
 *
 * <p>Cost: n - 1 chunks' time to fill, then m bytes through every rank; 2 peers. Preconditions: an
 * operator whose partial results may be rounded, and for reduce a commutative one. Fold order:
 * along the chain, which for scans is from the left in rank order.
 */
final class Pipeline {
  private static final int MAX_CHUNKS = 64;
  private static final long MIN_CHUNK_ELEMENTS = 8192;

  private Pipeline() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team fromRoot = call.placement().byHost().startingAt(call.root());
    switch (call.collective()) {
      case BROADCAST -> broadcast(b, fromRoot, tile.output());
      case REDUCE -> {
        Range work = call.isRoot() ? tile.output() : b.scratch(tile.input().count());
        reduce(b, fromRoot, work, tile.input());
      }
      case SCAN, EXCLUSIVE_SCAN -> scan(b, call, tile.output());
      default -> throw call.unsupported();
    }
  }

  /** Broadcasts from the first member. */
  static void broadcast(ScheduleBuilder b, Team chain, Range data) {
    int me = chain.me();
    int chunks = chunks(chain, data);
    for (int i = 0; i <= chunks; i++) {
      if (i > 0 && me < chain.size() - 1) {
        b.send(chain.rank(me + 1), data.shard(i - 1, chunks));
      }
      if (i < chunks && me > 0) {
        b.receive(chain.rank(me - 1), data.shard(i, chunks));
      }
      b.endRound();
    }
  }

  /**
   * Reduces over two or more members into the first one's work range, starting at the last member.
   */
  static void reduce(ScheduleBuilder b, Team chain, Range work, Range in) {
    int me = chain.me();
    boolean last = me == chain.size() - 1;
    int chunks = chunks(chain, in);
    for (int i = 0; i <= chunks; i++) {
      if (i > 0 && me > 0) {
        b.send(chain.rank(me - 1), (last ? in : work).shard(i - 1, chunks));
      }
      if (i < chunks && !last) {
        b.receiveRight(chain.rank(me + 1), work.shard(i, chunks), in.shard(i, chunks));
      }
      b.endRound();
    }
    if (me == 0) {
      b.finish(work);
      b.endRound();
    }
  }

  private static void scan(ScheduleBuilder b, CallSpec call, Range data) {
    int me = call.rank();
    boolean last = me == call.size() - 1;
    boolean inclusive = call.collective() == Collective.SCAN;
    Range outgoing = inclusive || me == 0 ? data : b.scratch(data.count());
    Range incoming = b.scratch(data.count());
    int chunks = chunks(call.placement().world(), data);
    for (int i = 0; i <= chunks; i++) {
      if (i > 0 && !last) {
        b.send(me + 1, outgoing.shard(i - 1, chunks));
      }
      if (i < chunks && me > 0) {
        Range chunk = data.shard(i, chunks);
        if (inclusive) {
          b.receiveLeft(me - 1, chunk, chunk);
        } else if (last) {
          b.receive(me - 1, chunk);
        } else {
          Range prefix = incoming.shard(i, chunks);
          b.receive(me - 1, prefix);
          b.reduce(outgoing.shard(i, chunks), prefix, chunk);
          b.copy(chunk, prefix);
        }
      }
      b.endRound();
    }
    if (!inclusive && me == 0) {
      b.identity(data);
    }
  }

  /** A chain of two forwards nothing, so it gains nothing from chunks. */
  private static int chunks(Team chain, Range data) {
    return chain.size() == 2 ? 1 : Math.clamp(data.count() / MIN_CHUNK_ELEMENTS, 1, MAX_CHUNKS);
  }
}
