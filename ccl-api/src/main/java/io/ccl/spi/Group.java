package io.ccl.spi;

import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/**
 * The ranks that a transport joins, numbered from 0, and a slow, reliable all-gather with which
 * they exchange addresses while the transport opens. The runtime implements it.
 */
public interface Group {
  /** The most bytes that one rank may pass to {@link #allGather}. */
  int MAX_GATHER_BYTES = 64 * 1024;

  /** The most bytes in one {@link #signal}. */
  int MAX_SIGNAL_BYTES = 1024;

  /** Returns this rank's number in the group. */
  int rank();

  /** Returns the number of ranks in the group. */
  int size();

  /** Returns a number that is equal for exactly those ranks that share a host. */
  int host(int rank);

  /**
   * Returns 32 bytes that the ranks of this group know and nobody else does. They differ for every
   * group and never crossed the network, so keys may be derived from them.
   */
  byte[] secret();

  /**
   * Gives every rank each rank's bytes, in rank order. All ranks call it together, and only while
   * the transport or the native collectives open. The bytes are authenticated but not encrypted.
   *
   * @throws io.ccl.CclException if a rank fails or the deadline passes
   */
  List<byte[]> allGather(byte[] contribution);

  /**
   * Returns the one object of this type that the group's ranks have in common, created by the first
   * rank to ask. Returns empty unless they are threads of one {@code Ccl.run}.
   */
  <V> Optional<V> shared(Class<V> type, Supplier<V> factory);

  /**
   * Throws if the communicator has failed, or if opening it has taken longer than the timeout. Code
   * that waits for anything while it opens calls this as it waits.
   */
  void checkAlive();

  /**
   * Returns whether a rank is known to have closed the communicator, and so needs no more bytes.
   * Any thread may ask at any time. It takes a lock, so do not ask on a hot path.
   */
  default boolean hasLeft(int rank) {
    return false;
  }

  /**
   * Sends up to {@link #MAX_SIGNAL_BYTES} to a rank's {@linkplain #onSignal listener} without
   * waiting, at any time until the communicator closes. A signal travels on the control
   * connections, through a third rank if need be, so it reaches a peer that the transport cannot.
   * It is slow, is authenticated but not encrypted, and may be lost. Any thread may call this,
   * except in a listener.
   */
  default void signal(int rank, byte[] bytes) {}

  /**
   * Sets the listener that gets the sender's rank and the bytes of each signal from now on. It runs
   * on a thread of the runtime, and must neither wait nor throw.
   */
  default void onSignal(BiConsumer<Integer, byte[]> listener) {}

  /** Opens the default transport: shared memory within a host and a network between hosts. */
  RankTransport openDefaultTransport();
}
