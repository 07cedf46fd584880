package io.ccl.algorithms.patterns;

/**
 * Ranks swap and fold ever smaller halves along the edges of a hypercube. All-reduce then retraces
 * its steps with the results, and reduce does so towards the root; broadcast is reduce backwards.
 *
 * <p>Cost: 2 log n rounds and 2 m bytes, or half that for reduce-scatter; unless n is a power of
 * two, up to 2 more rounds of m bytes. Preconditions: a commutative operator whose partial results
 * may be rounded. Fold order: a balanced tree, the farthest corners first.
 */
final class RecursiveHalving {
  private RecursiveHalving() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team world = call.placement().world();
    switch (call.collective()) {
      case ALL_REDUCE -> allReduce(b, world, tile.output(), tile.input());
      case BROADCAST -> broadcast(b, world.startingAt(call.root()), tile.output());
      case REDUCE -> {
        Range work = call.isRoot() ? tile.output() : b.scratch(tile.input().count());
        reduce(b, world.startingAt(call.root()), work, tile.input());
      }
      case REDUCE_SCATTER -> {
        long[] starts = tile.packedStarts(world);
        Range packed = Packing.pack(b, world, tile);
        reduceScatter(b, world, packed, starts);
        b.copy(tile.output(), packed.between(starts[world.me()], starts[world.me() + 1]));
      }
      default -> throw call.unsupported();
    }
  }

  /** The team must have at least two members. */
  static void allReduce(ScheduleBuilder b, Team team, Range out, Range in) {
    Hypercube cube = new Hypercube(team);
    long[] starts = shardStarts(cube, in);
    Range partial = cube.enter(b, out, in);
    if (!cube.isIdle()) {
      halve(b, cube, out, partial, starts);
      for (int bit = 1; bit < cube.corners(); bit *= 2) {
        b.send(cube.across(bit), part(out, starts, cube.corner(), bit));
        b.receive(cube.across(bit), part(out, starts, cube.corner() ^ bit, bit));
        b.endRound();
      }
    }
    cube.leave(b, out);
  }

  /** Reduces over two or more members into the first one's work range. */
  static void reduce(ScheduleBuilder b, Team team, Range work, Range in) {
    Hypercube cube = Hypercube.rootedAtFirst(team);
    long[] starts = shardStarts(cube, in);
    Range partial = cube.enter(b, work, in);
    if (cube.isIdle()) {
      return;
    }
    halve(b, cube, work, partial, starts);
    int span = cube.span(cube.corner());
    for (int bit = 1; bit < span; bit *= 2) {
      b.receive(cube.across(bit), part(work, starts, cube.corner() ^ bit, bit));
    }
    b.endRound();
    if (span < cube.corners()) {
      b.send(cube.across(span), part(work, starts, cube.corner(), span));
      b.endRound();
    }
  }

  /**
   * Broadcasts from the first member. It scatters and then all-gathers, and sends no rank a shard
   * that it got in the scatter.
   */
  static void broadcast(ScheduleBuilder b, Team team, Range data) {
    Hypercube cube = Hypercube.rootedAtFirst(team);
    long[] starts = shardStarts(cube, data);
    if (!cube.isIdle()) {
      int corner = cube.corner();
      int span = cube.span(corner);
      if (span < cube.corners()) {
        b.receive(cube.across(span), part(data, starts, corner, span));
        b.endRound();
      }
      for (int bit = span / 2; bit > 0; bit /= 2) {
        b.send(cube.across(bit), part(data, starts, corner ^ bit, bit));
        b.endRound();
      }
      for (int bit = 1; bit < cube.corners(); bit *= 2) {
        if (cube.span(corner ^ bit) <= bit) {
          b.send(cube.across(bit), part(data, starts, corner, bit));
        }
        if (span <= bit) {
          b.receive(cube.across(bit), part(data, starts, corner ^ bit, bit));
        }
        b.endRound();
      }
    }
    cube.leave(b, data);
  }

  /** Leaves member i's result between starts i and i + 1 of the data. */
  static void reduceScatter(ScheduleBuilder b, Team team, Range data, long[] memberStarts) {
    Hypercube cube = new Hypercube(team);
    long[] starts = new long[cube.corners() + 1];
    for (int corner = 0; corner < starts.length; corner++) {
      starts[corner] = memberStarts[cube.firstMember(corner)];
    }
    cube.enter(b, data, data);
    if (!cube.isIdle()) {
      halve(b, cube, data, data, starts);
    }
    int even = team.me() & ~1;
    cube.leave(b, data.between(memberStarts[even], memberStarts[even + 1]));
  }

  private static void halve(ScheduleBuilder b, Hypercube cube, Range out, Range in, long[] starts) {
    int corner = cube.corner();
    Range partial = in;
    for (int bit = cube.corners() / 2; bit > 0; bit /= 2) {
      b.send(cube.across(bit), part(partial, starts, corner ^ bit, bit));
      b.receiveRight(
          cube.across(bit), part(out, starts, corner, bit), part(partial, starts, corner, bit));
      b.endRound();
      partial = out;
    }
    b.finish(part(out, starts, corner, 1));
    b.endRound();
  }

  private static long[] shardStarts(Hypercube cube, Range data) {
    long[] starts = new long[cube.corners() + 1];
    for (int corner = 0; corner < starts.length; corner++) {
      starts[corner] = data.shardStart(corner, cube.corners());
    }
    return starts;
  }

  /** Returns the shards of the aligned group of {@code width} corners that holds a corner. */
  private static Range part(Range data, long[] starts, int corner, int width) {
    int first = corner & -width;
    return data.between(starts[first], starts[first + width]);
  }
}
