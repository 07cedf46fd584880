package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.LinkLayout;

/**
 * The size of each pair's links. It shrinks as the number of ranks grows, and never depends on a
 * message's size.
 *
 * @param bulk the size of each ring's payload area; a power of two
 */
record LinkSizes(int bulk) {
  static final LinkSizes SMALLEST = new LinkSizes(8 << 10);

  private static final int LARGEST_BULK = 128 << 10;
  private static final int BULK_PER_RANK = 1 << 20;

  static LinkSizes preferred(int ranks) {
    int share = BULK_PER_RANK / Math.max(1, ranks - 1);
    return new LinkSizes(Integer.highestOneBit(Math.clamp(share, SMALLEST.bulk, LARGEST_BULK)));
  }

  LinkSizes halved() {
    return new LinkSizes(bulk / 2);
  }

  LinkLayout layout() {
    // Data shorter than twice the ring is copied: that is quicker than waiting for the peer to
    // finish with a loan.
    return new LinkLayout(bulk, bulk / 4, 2L * bulk);
  }

  /** A pair has one link for collectives and one for messages. */
  long pairBytes() {
    return 2 * layout().byteSize();
  }
}
