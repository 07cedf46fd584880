package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Ring;
import io.ccl.spi.Lane;

/**
 * The size of each ordered pair's rings. It falls as the world grows, and never depends on a
 * message.
 *
 * @param collectiveBulk a power of two
 */
record RingSizes(int collectiveBulk) {
  static final RingSizes SMALLEST = new RingSizes(8 << 10);

  private static final int LARGEST_BULK = Integer.getInteger("x.ring", 256 << 10);
  private static final int BULK_PER_RANK = 2 << 20;

  static RingSizes preferred(int ranks) {
    int share = BULK_PER_RANK / Math.max(1, ranks - 1);
    return new RingSizes(
        Integer.highestOneBit(Math.clamp(share, SMALLEST.collectiveBulk, LARGEST_BULK)));
  }

  RingSizes halved() {
    return new RingSizes(collectiveBulk / 2);
  }

  long ringBytes(Lane lane) {
    return Ring.byteSize(lane == Lane.COLLECTIVE ? collectiveBulk : collectiveBulk / 2);
  }

  long pairBytes() {
    return ringBytes(Lane.COLLECTIVE) + ringBytes(Lane.MESSAGE);
  }
}
