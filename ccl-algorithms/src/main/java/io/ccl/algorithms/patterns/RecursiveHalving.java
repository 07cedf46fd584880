package io.ccl.algorithms.patterns;

/**
 * Ranks swap and fold ever smaller halves along the edges of a hypercube; all-reduce then retraces
 * its steps with the results.
 *
 * <p>Cost: log n rounds and m bytes, twice that for all-reduce; unless n is a power of two, 2 more
 * rounds of up to m bytes. Preconditions: a commutative operator that may round each time. Fold
 * order: a balanced tree, the farthest corners first.
 */
final class RecursiveHalving {
  private RecursiveHalving() {}

  static void emit(ScheduleBuilder b, Call call, Tile tile) {
    Team world = call.placement().world();
    switch (call.collective()) {
      case ALL_REDUCE -> allReduce(b, world, tile.output(), tile.input());
      case REDUCE_SCATTER -> {
        long[] starts = tile.packedStarts(world);
        Range packed = Packing.pack(b, world, tile);
        reduceScatter(b, world, packed, starts);
        b.copy(tile.output(), packed.between(starts[world.me()], starts[world.me() + 1]));
      }
      default -> throw call.unsupported();
    }
  }

  /** The team has at least two members. */
  static void allReduce(ScheduleBuilder b, Team team, Range out, Range in) {
    Hypercube cube = new Hypercube(team);
    long[] starts = new long[cube.corners() + 1];
    for (int corner = 0; corner < starts.length; corner++) {
      starts[corner] = in.shardStart(corner, cube.corners());
    }
    Range partial = cube.enter(b, out, in);
    if (!cube.sitsOut()) {
      halve(b, cube, out, partial, starts);
      for (int bit = 1; bit < cube.corners(); bit *= 2) {
        b.send(cube.across(bit), part(out, starts, cube.corner(), bit));
        b.receive(cube.across(bit), part(out, starts, cube.corner() ^ bit, bit));
        b.endRound();
      }
    }
    cube.leave(b, out);
  }

  /** Leaves member i's result between starts i and i + 1 of the data. */
  static void reduceScatter(ScheduleBuilder b, Team team, Range data, long[] memberStarts) {
    Hypercube cube = new Hypercube(team);
    long[] starts = new long[cube.corners() + 1];
    for (int corner = 0; corner < starts.length; corner++) {
      starts[corner] = memberStarts[cube.firstMember(corner)];
    }
    cube.enter(b, data, data);
    if (!cube.sitsOut()) {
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

  /** Returns the shards of the aligned group of {@code width} corners that holds a corner. */
  private static Range part(Range data, long[] starts, int corner, int width) {
    int first = corner & -width;
    return data.between(starts[first], starts[first + width]);
  }
}
