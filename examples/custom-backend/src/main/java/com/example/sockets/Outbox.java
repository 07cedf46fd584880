package com.example.sockets;

import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** Sends one frame at a time: a stamp, a length, and that many bytes. */
final class Outbox {
  static final int HEADER_BYTES = Long.BYTES + Integer.BYTES;
  static final int MAX_PAYLOAD = 32 * 1024; // A multiple of RankTransport.GRANULE.

  private final SocketChannel socket;
  private final ByteBuffer frame = ByteBuffer.allocate(HEADER_BYTES + MAX_PAYLOAD);
  private final MemorySegment payload = MemorySegment.ofArray(frame.array()).asSlice(HEADER_BYTES);
  private boolean broken;

  Outbox(SocketChannel socket) {
    this.socket = socket;
    frame.limit(0);
  }

  long trySend(long stamp, HostMemory source, long offset, long bytes) {
    if (!flush() || broken) {
      return 0;
    }
    int length = (int) Math.min(bytes, MAX_PAYLOAD);
    MemorySegment.copy(source.segment(), offset, payload, 0, length);
    frame.clear().putLong(stamp).putInt(length).position(HEADER_BYTES + length).flip();
    flush();
    return length;
  }

  /** Returns whether the kernel has the whole frame, or nobody is left to take it. */
  boolean flush() {
    try {
      if (frame.hasRemaining() && !broken) {
        socket.write(frame);
      }
    } catch (IOException peerHasGone) {
      broken = true;
    }
    return broken || !frame.hasRemaining();
  }
}
