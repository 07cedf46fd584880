package io.ccl.algorithms.patterns;

/** Moves a tile's blocks to and from scratch, where several can travel as one message. */
final class Packing {
  private Packing() {}

  /** Returns scratch with the input's blocks end to end in the team's order, and ends the round. */
  static Range pack(ScheduleBuilder b, Team order, Tile tile) {
    long[] starts = tile.packedStarts(order);
    Range packed = b.scratch(starts[order.size()]);
    for (int i = 0; i < order.size(); i++) {
      b.copy(packed.between(starts[i], starts[i + 1]), tile.input(order.rank(i)));
    }
    b.endRound();
    return packed;
  }

  /** Copies blocks that lie end to end in the team's order to the output. */
  static void unpack(ScheduleBuilder b, Team order, Tile tile, Range packed) {
    long[] starts = tile.packedStarts(order);
    for (int i = 0; i < order.size(); i++) {
      b.copy(tile.output(order.rank(i)), packed.between(starts[i], starts[i + 1]));
    }
  }
}
