package io.ccl;

/**
 * What a rank does to its shard between the two phases of a sharded all-reduce.
 *
 * @param <T> the class that stands for the element type, as in {@link DataType}
 */
@FunctionalInterface
public interface ShardStep<T> {
  /**
   * Runs once on every rank, even with an empty shard. The shard's contents on return go to all
   * ranks. If it throws, all ranks get a {@link CclException} that quotes it, and the communicator
   * stays failed.
   *
   * <p>It may make blocking collectives on the communicator, if it does so on all ranks; starting a
   * non-blocking one is an {@link IllegalStateException}. It may pass the shard to other
   * communicators, and fails if such a call is still pending when it returns. The communicator's
   * messages move only while the step awaits or polls them, so it must not wait for their futures,
   * nor for a collective that was queued after this one.
   *
   * @param shard this rank's slice of the data, already reduced
   * @param offset where the shard starts in the data, in elements
   */
  void apply(DeviceBuffer<T> shard, long offset);
}
