package io.ccl.spi;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A backend's own collectives for one communicator, such as NCCL's. One thread calls at a time, and
 * one operation is in flight at a time: the runtime starts it, polls {@link #isDone}, and closes
 * this if the communicator fails meanwhile. Earlier device work is complete when an operation
 * starts. The exception is a backend that has {@linkplain DeviceMemory#isQueued queued} memory: see
 * {@link #launchEarly}.
 *
 * <p>Memory passed here is the device's own or {@link HostMemory}, which the backend must stage
 * itself.
 */
public interface NativeCollectives extends AutoCloseable {
  /** Returns a short name for statistics, such as {@code nccl}. */
  String name();

  /**
   * Returns whether {@link #start} takes such a call. The answer depends on the arguments and on
   * what is equal on all ranks, and nothing else. The runtime never asks about an empty call, a
   * user's operator, or a reduction in reproducible mode. Answer false for whatever is unknown,
   * since later releases add constants.
   *
   * @param count the elements in one block
   */
  boolean accepts(Collective collective, DataType<?> type, @Nullable ReduceOp op, long count);

  /**
   * Starts a collective. The input or the output is null if this rank has none. In place, the
   * shorter of them is this rank's block of the longer, or both are the same range.
   */
  void start(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      int root,
      @Nullable DeviceMemory input,
      long inputOffset,
      @Nullable DeviceMemory output,
      long outputOffset);

  /**
   * Returns whether the rounds of generic algorithms, and long messages between device buffers, go
   * through {@link #startExchange}. Only the ranks that send or receive in an exchange start it.
   */
  default boolean exchanges() {
    return false;
  }

  /** Adds a send of at least one byte to the next exchange; at most one per peer. */
  default void addSend(int peer, DeviceMemory source, long offset, long bytes) {
    throw new UnsupportedOperationException(name() + " does not exchange");
  }

  /** Adds a receive of at least one byte to the next exchange; at most one per peer. */
  default void addReceive(int peer, DeviceMemory target, long offset, long bytes) {
    throw new UnsupportedOperationException(name() + " does not exchange");
  }

  /** Starts the added sends and receives together. No target overlaps another range. */
  default void startExchange() {
    throw new UnsupportedOperationException(name() + " does not exchange");
  }

  /**
   * Puts a collective on {@linkplain DeviceMemory#isQueued queued} memory on the device now, behind
   * the unfinished operations, all of which were launched in this way. In its turn, the runtime
   * passes the same arguments to {@link #start}, which must not launch it again.
   *
   * <p>Another thread may call the other methods meanwhile, even {@code start} for this operation.
   *
   * @param pause call it repeatedly while waiting. It waits briefly, and throws if the communicator
   *     has failed
   * @return whether the operation is on the device
   */
  default boolean launchEarly(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      int root,
      @Nullable DeviceMemory input,
      long inputOffset,
      @Nullable DeviceMemory output,
      long outputOffset,
      Runnable pause) {
    return false;
  }

  /**
   * As {@link #launchEarly}, for the exchange of an {@linkplain OrderedMessages ordered message}.
   * One of its two sides may be null.
   */
  default boolean launchExchangeEarly(@Nullable Side send, @Nullable Side receive, Runnable pause) {
    return false;
  }

  /** The arguments of {@link #addSend} or {@link #addReceive}. */
  record Side(int peer, DeviceMemory memory, long offset, long bytes) {}

  /**
   * Returns the most bytes that the buffers of a group may have in all, or 0 if there are no
   * groups. A call counts with the longer of its buffers at the root. The answer is equal on all
   * ranks.
   */
  default long maxGroupBytes() {
    return 0;
  }

  /**
   * Makes {@link #start} only collect its calls, until {@link #startGroup}. No call of a group
   * writes what another reads or writes.
   */
  default void beginGroup() {
    throw new UnsupportedOperationException(name() + " has no groups");
  }

  /** Starts the collected calls as one operation. */
  default void startGroup() {
    throw new UnsupportedOperationException(name() + " has no groups");
  }

  /**
   * Returns, without blocking, whether the started operation is complete and its result usable.
   *
   * @throws io.ccl.CclException if it failed
   */
  boolean isDone();

  /**
   * Returns whether the runtime should first check, over the transport, that all ranks make the
   * same call. The answer is equal on all ranks.
   */
  default boolean checksCalls() {
    return true;
  }

  /**
   * Derives the collectives of this rank's child in a split. All ranks call it together, even those
   * that join no child, once they are known to agree on the split. It returns empty on all of a
   * child's ranks or on none. If empty, the child's collectives are opened by {@link
   * RankBackend#nativeCollectives}. If it throws, the runtime closes this.
   *
   * @param members the child's ranks in order, by their numbers here; empty if this rank joins no
   *     child
   * @param pause call it repeatedly while waiting. It waits briefly, and throws if the communicator
   *     has failed or the deadline has passed
   */
  default Optional<NativeCollectives> split(List<Integer> members, Runnable pause) {
    return Optional.empty();
  }

  /** Returns a backend-specific interface for {@link io.ccl.Communicator#extension}. */
  default <E> Optional<E> extension(Class<E> type) {
    return Optional.empty();
  }

  /**
   * Returns, without blocking, whether {@link #close} would lose nothing that this rank has sent.
   * When a communicator closes without having failed, the runtime polls this after the last
   * operation.
   */
  default boolean drain() {
    return true;
  }

  /**
   * Aborts what is in flight and releases everything. It never depends on a peer to return. The
   * caller's memory is not touched after it returns. A second call does nothing.
   */
  @Override
  void close();
}
