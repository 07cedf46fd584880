package io.ccl.algorithms.patterns;

/**
 * An all-to-all in which each rank swaps blocks with one partner at a time: in round k, the two
 * ranks that add up to k modulo n.
 *
 * <p>Cost: n - 1 rounds of one block each way; in place, one block of scratch. Preconditions: none.
 */
final class Pairwise {
  private Pairwise() {}

  static void allToAll(ScheduleBuilder b, Team world, Tile tile) {
    Range spare = b.scratch(tile.longest());
    for (int k = 0; k < world.size(); k++) {
      int partner = world.rank(k - world.me());
      if (partner == world.me()) {
        b.copy(tile.output(partner), tile.input(partner));
      } else {
        b.send(partner, tile.input(partner));
        receiveBlock(b, partner, tile, spare);
      }
      b.endRound();
    }
  }

  /**
   * Receives a peer's block, by way of scratch if the target still holds the block being sent to
   * that peer.
   */
  static void receiveBlock(ScheduleBuilder b, int peer, Tile tile, Range spare) {
    Range target = tile.output(peer);
    Range incoming = b.same(target, tile.input(peer)) ? spare.slice(0, target.count()) : target;
    b.receive(peer, incoming);
    b.copy(target, incoming);
  }
}
