package io.ccl.runtime.net;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Carries one rank's control messages to the others, in order for each pair, and reports ranks that
 * are gone. Callers hold the {@link #lock}, except for {@link #close} and {@link #shared}. The
 * listener runs under the lock too, but never inside {@link #send}, {@link #watch} or {@link
 * #expel}.
 */
public interface ControlPlane {
  /** Takes the control plane's events. Ranks are numbered as in the job. */
  interface Listener {
    void received(int from, long communicator, ControlMessage message);

    /** Comes after all messages from that rank, and only if it was watched or sent to. */
    void lost(int rank, PeerLoss loss);

    /** Takes an error that the control plane cannot recover from. It must not allocate. */
    void abort(Throwable cause);
  }

  ControlLock lock();

  void start(Listener listener);

  /** Sends to any rank, this one too, without waiting. A lost rank gets nothing. */
  void send(int to, long communicator, ControlMessage message);

  /** Makes sure that the loss of this rank will be noticed. */
  void watch(int rank);

  /** Stops listening to a rank that may still be running, and tells it so if it can be reached. */
  void expel(int rank);

  /** Drops all that is known of a rank that has left every communicator of this one. */
  default void forget(int rank) {}

  /** Passes the connections of guests that know the token to a handler. Call it before start. */
  default void serveGuests(ControlReactor.Handler guests, byte[] tokenKey) {}

  /**
   * Also accepts guests at the first of these addresses that is free, now or later, and no other.
   */
  default void listenForGuests(List<InetSocketAddress> addresses) {}

  /** Returns why this rank has been unable to open connections for seconds, if it has. */
  default Optional<String> lastingShortage() {
    return Optional.empty();
  }

  /** Returns the object that a communicator has under a key, if ranks are threads of one run. */
  default <V> Optional<V> shared(
      long communicator, Object key, Class<V> type, Supplier<V> factory) {
    return Optional.empty();
  }

  /** Forgets a communicator's shared objects. */
  default void unshare(long communicator) {}

  /**
   * Waits briefly for sent messages to be delivered, and releases everything.
   *
   * @param awaitPausedPeers whether to wait longer for a paused rank, which would otherwise take
   *     this rank's exit for a death
   */
  void close(boolean awaitPausedPeers);
}
