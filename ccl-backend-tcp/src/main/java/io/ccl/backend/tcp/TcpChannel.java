package io.ccl.backend.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;

/** A connected, non-blocking byte stream, with or without TLS. */
interface TcpChannel {
  /**
   * The least free space that {@link #read} needs in its buffer: a TLS record is decrypted whole.
   */
  int READ_ROOM = 17 * 1024;

  /** Writes as much as it can without blocking, and returns how many bytes it took. */
  int write(ByteBuffer source) throws IOException;

  /** Returns how many bytes it put in the buffer, or -1 once the stream has ended. */
  int read(ByteBuffer target) throws IOException;

  /** Writes any buffered bytes, and returns whether the kernel now has them all. */
  boolean flush() throws IOException;

  /** Returns how many bytes have been passed to the kernel, including TLS overhead. */
  long sentBytes();

  /**
   * Returns a lower bound on how many of the peer's {@link #sentBytes} have reached this host,
   * whether read or not. Thread-safe.
   */
  long arrivedBytes() throws IOException;

  /** Closes the socket at once. Thread-safe. */
  void close();
}
