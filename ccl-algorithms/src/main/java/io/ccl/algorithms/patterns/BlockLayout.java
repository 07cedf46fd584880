package io.ccl.algorithms.patterns;

/** The lengths and offsets of one block for each rank. */
public final class BlockLayout {
  private final long[] counts;
  private final long[] offsets;

  /** Takes the elements in each rank's block, and where each block starts. */
  public BlockLayout(long[] counts, long[] offsets) {
    this.counts = counts.clone();
    this.offsets = offsets.clone();
  }

  /** Takes the elements in each rank's block, and lays the blocks end to end. */
  public BlockLayout(long[] counts) {
    this.counts = counts.clone();
    this.offsets = new long[counts.length];
    for (int i = 1; i < counts.length; i++) {
      offsets[i] = Math.addExact(offsets[i - 1], counts[i - 1]);
    }
  }

  /** Returns the elements in a rank's block. */
  public long count(int rank) {
    return counts[rank];
  }

  /** Returns where a rank's block starts. */
  public long offset(int rank) {
    return offsets[rank];
  }

  /** Returns the elements in the longest block. */
  public long longest() {
    long longest = 0;
    for (long count : counts) {
      longest = Math.max(longest, count);
    }
    return longest;
  }

  /**
   * Returns how many consecutive tiles, from the one at {@code start}, take the same number of
   * elements from each block as that one. They can share a schedule.
   */
  public long identicalTiles(long start, long tileCount) {
    long identical = Long.MAX_VALUE;
    for (long count : counts) {
      if (count > start) {
        identical = Math.min(identical, Math.max(1, (count - start) / tileCount));
      }
    }
    return identical;
  }
}
