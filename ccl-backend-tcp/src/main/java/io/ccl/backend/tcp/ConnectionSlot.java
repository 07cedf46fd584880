package io.ccl.backend.tcp;

import java.io.Closeable;
import org.jspecify.annotations.Nullable;

/**
 * Holds the one connection that carries a lane to and from a peer. The {@link ConnectionManager}'s
 * thread puts the connection here, and the transport's thread picks it up.
 */
final class ConnectionSlot {
  private enum State {
    UNUSED,
    DIALING,
    /** Both ends have agreed on a connection. Its TLS handshake may still be in progress. */
    CLAIMED,
    FAILED,
    CLOSED
  }

  private volatile State state = State.UNUSED;
  private volatile @Nullable TcpChannel channel;
  private volatile @Nullable String failure;
  private volatile long confirmedBytes;
  private @Nullable Closeable unfinished;

  @Nullable TcpChannel channel() {
    return channel;
  }

  /** Returns why no connection could be made, or null. */
  @Nullable String failure() {
    return failure;
  }

  /** Returns whether a connection is being made. */
  boolean isPending() {
    State now = state;
    return now == State.DIALING || (now == State.CLAIMED && channel == null);
  }

  boolean isDialing() {
    return state == State.DIALING;
  }

  boolean isClosed() {
    return state == State.CLOSED;
  }

  /** Returns true if the caller should start connecting, which happens at most once. */
  boolean startDialing() {
    if (state != State.UNUSED) {
      return false;
    }
    synchronized (this) {
      return advance(state == State.UNUSED, State.DIALING);
    }
  }

  /**
   * Reserves the slot for a connection. When both ranks connect at once, the lower rank's
   * connection wins.
   *
   * @param overOwnDial whether this connection takes priority over one that this rank is opening
   */
  synchronized boolean claim(boolean overOwnDial) {
    return advance(state == State.UNUSED || (state == State.DIALING && overOwnDial), State.CLAIMED);
  }

  /**
   * Stores the connection that claimed the slot, or closes it if the slot has failed or closed
   * since.
   */
  synchronized void install(TcpChannel connected) {
    if (state == State.CLAIMED) {
      channel = connected;
    } else {
      connected.close();
    }
  }

  /**
   * Keeps open the socket of a handshake that this rank cannot finish. If it were closed before the
   * peer had been told why, the peer would report this rank as lost.
   */
  synchronized void hold(Closeable socket) {
    if (state == State.CLOSED) {
      Sockets.close(socket);
    } else {
      unfinished = socket;
    }
  }

  synchronized void fail(String reason) {
    if (isPending()) {
      failure = reason;
      state = State.FAILED;
    }
  }

  /**
   * Returns how many sent bytes have reached the peer's host, or {@code Long.MAX_VALUE} if the peer
   * has gone.
   */
  long confirmedBytes() {
    return confirmedBytes;
  }

  void confirm(long bytes) {
    confirmedBytes = bytes;
  }

  synchronized void close() {
    state = State.CLOSED;
    TcpChannel open = channel;
    if (open != null) {
      open.close();
    }
    if (unfinished != null) {
      Sockets.close(unfinished);
    }
  }

  private boolean advance(boolean allowed, State next) {
    if (allowed) {
      state = next;
    }
    return allowed;
  }
}
