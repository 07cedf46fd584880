package io.ccl.internal;

/** How a buffer is divided among ranks: in rank order, the first ranks taking one element more. */
public final class Shards {
  private Shards() {}

  /** Returns the length of a rank's shard of {@code count} elements. */
  public static long count(long count, int rank, int size) {
    return count / size + (rank < count % size ? 1 : 0);
  }

  /** Returns where a rank's shard starts; for {@code rank == size}, where the last one ends. */
  public static long offset(long count, int rank, int size) {
    return rank * (count / size) + Math.min(rank, count % size);
  }
}
