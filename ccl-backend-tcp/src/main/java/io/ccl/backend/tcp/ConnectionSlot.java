package io.ccl.backend.tcp;

import java.io.Closeable;
import org.jspecify.annotations.Nullable;

/**
 * The place of the one connection that carries a lane to a peer, in both directions. The
 * switchboard's thread fills it and the transport's thread uses what it finds.
 */
final class ConnectionSlot {
  private enum State {
    UNUSED,
    DIALING,
    /** Both ends have agreed on a connection, which may still be securing itself. */
    CLAIMED,
    FAILED,
    CLOSED
  }

  private volatile State state = State.UNUSED;
  private volatile @Nullable TcpChannel wire;
  private volatile @Nullable String failure;
  private volatile long confirmedBytes;
  private @Nullable Closeable unfinished;

  @Nullable TcpChannel wire() {
    return wire;
  }

  /** Returns why no connection could be made, if so. */
  @Nullable String failure() {
    return failure;
  }

  /** Returns whether a connection is being made. */
  boolean isPending() {
    State now = state;
    return now == State.DIALING || (now == State.CLAIMED && wire == null);
  }

  boolean isDialing() {
    return state == State.DIALING;
  }

  boolean isClosed() {
    return state == State.CLOSED;
  }

  /** Returns whether the caller is to dial, which is so at most once. */
  boolean startDialing() {
    if (state != State.UNUSED) {
      return false;
    }
    synchronized (this) {
      return advance(state == State.UNUSED, State.DIALING);
    }
  }

  /**
   * Reserves the line for a connection. When both ranks dial at once, the lower rank's call wins.
   *
   * @param overOwnDial whether this connection goes before one that this rank is dialing
   */
  synchronized boolean claim(boolean overOwnDial) {
    return advance(state == State.UNUSED || (state == State.DIALING && overOwnDial), State.CLAIMED);
  }

  /** Hands over the connection that claimed the line. */
  synchronized void install(TcpChannel connected) {
    if (state == State.CLAIMED) {
      wire = connected;
    } else {
      connected.close();
    }
  }

  /**
   * Keeps open the socket of a handshake that this rank cannot finish. Were it closed before the
   * peer has heard why, the peer would take this rank for lost.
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

  /** Returns how many written bytes have reached the peer's host, or no longer need to. */
  long confirmedBytes() {
    return confirmedBytes;
  }

  void confirm(long bytes) {
    confirmedBytes = bytes;
  }

  synchronized void close() {
    state = State.CLOSED;
    TcpChannel open = wire;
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
