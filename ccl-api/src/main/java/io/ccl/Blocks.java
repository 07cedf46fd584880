package io.ccl;

import io.ccl.internal.Operation.ReceivedBlocks;
import java.util.Arrays;
import java.util.Objects;

/**
 * The result of a call in which the receiver does not know the counts beforehand: one block from
 * each rank, possibly empty, end to end in rank order. The caller closes it.
 *
 * @param <T> the class that stands for the element type, as in {@link DataType}
 */
public final class Blocks<T> implements AutoCloseable {
  private final DeviceBuffer<T> data;
  private final long[] counts;
  private final long[] offsets;

  Blocks(ReceivedBlocks<T> arrived) {
    data = arrived.data();
    counts = arrived.counts();
    offsets = new long[counts.length];
    for (int rank = 1; rank < counts.length; rank++) {
      offsets[rank] = offsets[rank - 1] + counts[rank - 1];
    }
  }

  /** Returns all blocks, in memory like that of {@link Communicator#allocate}. */
  public DeviceBuffer<T> data() {
    return data;
  }

  /** Returns how many elements came from a rank. */
  public long count(int rank) {
    return counts[Objects.checkIndex(rank, counts.length)];
  }

  /** Returns how many elements came from each rank, as a new array. */
  public long[] counts() {
    return counts.clone();
  }

  /** Returns the slice of {@link #data} that came from a rank. */
  public DeviceBuffer<T> block(int rank) {
    long count = count(rank);
    return data.slice(offsets[rank], count);
  }

  /** Closes the buffer. */
  @Override
  public void close() {
    data.close();
  }

  @Override
  public String toString() {
    return "Blocks" + Arrays.toString(counts) + " of " + data.type();
  }
}
