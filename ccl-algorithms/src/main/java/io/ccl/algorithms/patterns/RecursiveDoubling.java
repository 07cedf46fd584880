package io.ccl.algorithms.patterns;

/**
 * Ranks swap and fold whole messages along each edge of a hypercube.
 *
 * <p>Cost: log n rounds of m bytes, and 2 more unless n is a power of two. Preconditions: an
 * associative operator whose partial results may be rounded. Fold order: a balanced tree over the
 * ranks in order.
 */
final class RecursiveDoubling {
  private RecursiveDoubling() {}

  static void allReduce(ScheduleBuilder b, Team team, Range out, Range in) {
    Hypercube cube = new Hypercube(team);
    Range partial = cube.enter(b, out, in);
    if (!cube.isIdle()) {
      for (int bit = 1; bit < cube.corners(); bit *= 2) {
        b.send(cube.across(bit), partial);
        if ((cube.corner() & bit) == 0) {
          b.receiveRight(cube.across(bit), out, partial);
        } else {
          b.receiveLeft(cube.across(bit), out, partial);
        }
        b.endRound();
        partial = out;
      }
      b.copy(out, partial);
      b.finish(out);
    }
    cube.leave(b, out);
  }
}
