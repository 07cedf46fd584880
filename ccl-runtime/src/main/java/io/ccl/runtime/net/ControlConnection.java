package io.ccl.runtime.net;

import java.net.InetSocketAddress;

/** An authenticated connection that carries frames and never blocks. It is not thread-safe. */
public interface ControlConnection {
  /** Returns the rank at the other end, once the connection has opened. */
  int peer();

  /** Returns whether the other end is no member of the job, once the connection has opened. */
  boolean isGuest();

  /** Returns whether the handshake succeeded, even if the connection has ended since. */
  boolean hasOpened();

  /** Returns whether TCP has connected, which it does even if the other process is paused. */
  boolean isConnected();

  InetSocketAddress localAddress();

  /** Sends a frame, or queues it until there is room. A failed write ends the connection later. */
  void send(byte[] payload);

  boolean hasUnsent();

  /** Sends what is queued and then the end of the stream. The other end closes in reply. */
  void finish();

  /** Closes at once, and drops what the operating system has yet to send. */
  void reset();

  void close();
}
