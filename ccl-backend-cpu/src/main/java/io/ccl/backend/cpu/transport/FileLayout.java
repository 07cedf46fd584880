package io.ccl.backend.cpu.transport;

import io.ccl.spi.Lane;

/**
 * The layout of a communicator's shared file: a closed flag for each rank, then each pair's links.
 */
record FileLayout(int ranks, LinkSizes sizes) {
  private static final long PAGE = 4096;

  /**
   * Returns the largest layout that takes at most half the free space, or the smallest if none
   * does.
   */
  static FileLayout fitting(int ranks, long freeBytes) {
    FileLayout layout = new FileLayout(ranks, LinkSizes.preferred(ranks));
    while (layout.byteSize() > freeBytes / 2 && layout.sizes.bulk() > LinkSizes.SMALLEST.bulk()) {
      layout = new FileLayout(ranks, layout.sizes.halved());
    }
    return layout;
  }

  long byteSize() {
    return ranks * bytesPerRank();
  }

  /** Returns the length of the part of the file that each rank reserves. */
  long bytesPerRank() {
    return pages(
        Math.ceilDiv(pages(ranks) + (long) ranks * (ranks - 1) / 2 * sizes.pairBytes(), ranks));
  }

  long closedFlag(int rank) {
    return rank;
  }

  long link(Lane lane, int lower, int higher) {
    long pair = pages(ranks) + ((long) higher * (higher - 1) / 2 + lower) * sizes.pairBytes();
    return lane == Lane.COLLECTIVE ? pair : pair + sizes.layout().byteSize();
  }

  private static long pages(long bytes) {
    return Math.ceilDiv(bytes, PAGE) * PAGE;
  }
}
