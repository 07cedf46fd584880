package io.ccl.algorithms.patterns;

import io.ccl.algorithms.schedule.Area;

/** A run of elements in an {@link Area}, which may be empty. */
record Range(Area area, long offset, long count) {
  /** Shards that are long enough start at multiples of this, so that none share a cache line. */
  private static final long ALIGNMENT = 64;

  Range slice(long start, long length) {
    if (start < 0 || length < 0 || length > count - start) {
      throw new IllegalStateException(length + " elements at " + start + " are outside " + this);
    }
    return new Range(area, offset + start, length);
  }

  Range between(long start, long end) {
    return slice(start, end - start);
  }

  /** Returns one of {@code shards} nearly equal parts. The index wraps around. */
  Range shard(int index, int shards) {
    int wrapped = Math.floorMod(index, shards);
    return between(shardStart(wrapped, shards), shardStart(wrapped + 1, shards));
  }

  /** Returns where a shard starts within this range; shard number {@code shards} is the end. */
  long shardStart(int index, int shards) {
    if (index == shards) {
      return count;
    }
    long start = Math.ceilDiv(count * index, shards);
    return count / shards < 8 * ALIGNMENT ? start : start - start % ALIGNMENT;
  }
}
