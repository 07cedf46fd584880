package io.ccl.runtime.net;

import java.util.Optional;
import java.util.function.Supplier;

/**
 * How one rank's notes reach the others of its job, in order for each pair, and how it learns that
 * one is gone. All but {@link #close} and {@link #shared} is called with the {@link #lock} held,
 * and so is the listener, which is never called from within a method of the plane.
 */
public interface ControlPlane {
  /** The failure policy. Ranks are those of the job. */
  interface Listener {
    void received(int from, long communicator, ControlMessage message);

    /**
     * Follows all notes from that rank. It is told only of ranks that are watched or written to.
     */
    void lost(int rank, PeerLoss loss);

    /** The plane has met an error that it cannot recover from. This must not allocate. */
    void broke(Throwable cause);
  }

  ControlLock lock();

  void start(Listener listener);

  /** Sends a note to any rank, this one too, without waiting. A lost rank gets nothing. */
  void send(int to, long communicator, ControlMessage message);

  /** Makes sure that the loss of this rank will be noticed. */
  void watch(int rank);

  /** Stops listening to a rank that may still be running, and tells it so if it can be reached. */
  void expel(int rank);

  /** Returns why this rank has been unable to open connections for seconds, if it has. */
  default Optional<String> lastingShortage() {
    return Optional.empty();
  }

  /** Returns the object that a communicator has under a key, if ranks are threads of one run. */
  <V> Optional<V> shared(long communicator, Object key, Class<V> type, Supplier<V> factory);

  /** Forgets a communicator's shared objects. */
  void unshare(long communicator);

  /**
   * Delivers what has been sent, as far as a short wait allows, and releases everything.
   *
   * @param patient whether to wait out a paused rank, to which a lost goodbye would be a death
   */
  void close(boolean patient);
}
