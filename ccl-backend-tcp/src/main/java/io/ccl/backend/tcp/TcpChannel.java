package io.ccl.backend.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;

/** A connected stream of bytes that never blocks. */
interface TcpChannel {
  /** The least room that {@link #read} needs: a TLS record, which is opened whole. */
  int READ_ROOM = 17 * 1024;

  /** Takes what it can from the buffer, and returns how many bytes that was. */
  int write(ByteBuffer source) throws IOException;

  /** Returns how many bytes it put in the buffer, or -1 once the stream has ended. */
  int read(ByteBuffer target) throws IOException;

  /** Returns whether the kernel has all bytes that were taken. */
  boolean flush() throws IOException;

  /** Returns how many bytes, as the network carries them, the kernel has taken. */
  long sentBytes();

  /**
   * Returns at most how many of the peer's {@link #sentBytes} have reached this host, read or not.
   * Any thread may ask.
   */
  long arrivedBytes() throws IOException;

  /** Closes it at once. Any thread may. */
  void close();
}
