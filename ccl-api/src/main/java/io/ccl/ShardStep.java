package io.ccl;

/**
 * What a rank does to its shard between the two phases of a sharded all-reduce.
 *
 * @param <T> names the element
 */
@FunctionalInterface
public interface ShardStep<T> {
  /**
   * Is called once on every rank, even with an empty shard. What it leaves in the shard goes to all
   * ranks. It may make blocking calls on the communicator, if it does so on all ranks. If it
   * throws, all ranks get a {@link CclException} that quotes it, and the communicator stays failed.
   *
   * @param shard this rank's slice of the data, already reduced
   * @param offset where the shard starts in the data, in elements
   */
  void apply(DeviceBuffer<T> shard, long offset);
}
