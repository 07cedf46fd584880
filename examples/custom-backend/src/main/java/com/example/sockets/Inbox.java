package com.example.sockets;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** Collects one whole frame at a time, and offers it until the sink has consumed it. */
final class Inbox {
  private final SocketChannel socket;
  private final ByteBuffer header = ByteBuffer.allocate(Outbox.HEADER_BYTES);
  private final ByteBuffer payload = ByteBuffer.allocate(Outbox.MAX_PAYLOAD);
  private final HostMemory memory = HostMemory.of(MemorySegment.ofArray(payload.array()));
  private long consumed;
  private boolean ended;

  Inbox(SocketChannel socket) {
    this.socket = socket;
  }

  long tryReceive(FragmentSink sink) {
    if (!hasFrame()) {
      return 0;
    }
    long bytes = sink.accept(header.getLong(0), memory, consumed, payload.limit() - consumed);
    consumed += bytes;
    if (consumed == payload.limit()) {
      consumed = 0;
      header.clear();
      payload.clear();
    }
    return bytes;
  }

  /** Returns whether the peer has closed, and all that it sent has been handed over. */
  boolean hasEnded() {
    return !hasFrame() && ended;
  }

  private boolean hasFrame() {
    return fill(header) && fill(payload.limit(header.getInt(Long.BYTES)));
  }

  private boolean fill(ByteBuffer buffer) {
    try {
      ended = ended || (buffer.hasRemaining() && socket.read(buffer) < 0);
    } catch (IOException peerHasGone) {
      ended = true;
    }
    return !buffer.hasRemaining();
  }
}
