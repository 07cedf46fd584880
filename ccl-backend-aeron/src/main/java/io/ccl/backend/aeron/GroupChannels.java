package io.ccl.backend.aeron;

import io.ccl.spi.Lane;
import java.util.function.IntPredicate;

/**
 * How to reach the peers of one group. The default methods suit IPC, where a stream is in the
 * peer's memory.
 */
interface GroupChannels {
  /** Returns the client through which to publish to a peer. */
  DriverClient client(int peer);

  /** Returns the channel to publish on, to which parameters can be added. */
  String channel(int peer);

  /** Tells a peer that a stream is opening, so that it runs its driver even if it is computing. */
  default void announceStream(int peer) {}

  /** Returns whether a stream has reached its peer up to a position, or the peer has gone. */
  default boolean hasArrived(Lane lane, int peer, long position) {
    return true;
  }

  /** Returns whether a peer has said that it closed. */
  default boolean hasLeft(int peer) {
    return false;
  }

  /**
   * Announces an orderly close to the peers. It is repeated to those that may be waiting for a
   * receipt.
   */
  default void close(IntPredicate sentToThisRank) {}
}
