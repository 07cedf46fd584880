package io.ccl.backend.cpu.transport;

import io.ccl.spi.Lane;

/**
 * Where things lie in a communicator's file: a section per rank, which holds its closed flag and
 * then its two rings from each other rank. A rank reserves its own section, so that it lies near
 * its core.
 */
record FileLayout(int ranks, RingSizes sizes) {
  private static final long FLAG_BYTES = 128;
  private static final long PAGE = 4096;

  /** Returns the largest layout that leaves half the room, or else the smallest. */
  static FileLayout fitting(int ranks, long freeBytes) {
    FileLayout layout = new FileLayout(ranks, RingSizes.preferred(ranks));
    while (layout.byteSize() > freeBytes / 2
        && layout.sizes.collectiveBulk() > RingSizes.SMALLEST.collectiveBulk()) {
      layout = new FileLayout(ranks, layout.sizes.halved());
    }
    return layout;
  }

  long sectionBytes() {
    return Math.ceilDiv(FLAG_BYTES + (ranks - 1) * sizes.pairBytes(), PAGE) * PAGE;
  }

  long byteSize() {
    return ranks * sectionBytes();
  }

  long section(int rank) {
    return rank * sectionBytes();
  }

  long ring(Lane lane, int from, int to) {
    long pair = section(to) + FLAG_BYTES + (from < to ? from : from - 1) * sizes.pairBytes();
    return lane == Lane.COLLECTIVE ? pair : pair + sizes.ringBytes(Lane.COLLECTIVE);
  }
}
