package io.ccl.runtime.p2p;

import io.ccl.internal.Buffer;
import io.ccl.internal.MessageBuffers;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.spi.DeviceMemory;

/** A position in a message's buffers. All lengths are in bytes. */
final class BufferCursor {
  private final MessageBuffers parts;
  private int index;
  private long within;
  private long remaining;

  BufferCursor(MessageBuffers parts) {
    this.parts = parts;
  }

  /** Goes to the start of a message of this length. */
  void start(long length) {
    index = 0;
    within = 0;
    remaining = length;
    advance(0);
  }

  long remaining() {
    return remaining;
  }

  DeviceMemory memory() {
    return parts.get(index).memory();
  }

  long offset() {
    return parts.get(index).offset() + within;
  }

  /** Returns how much of the rest is in the current buffer. */
  long contiguous() {
    return Math.min(remaining, parts.get(index).bytes() - within);
  }

  void advance(long bytes) {
    remaining -= bytes;
    within += bytes;
    while (remaining > 0 && within == parts.get(index).bytes()) {
      index++;
      within = 0;
    }
  }

  @SuppressWarnings("ReferenceEquality") // A transport may have received the bytes in place.
  void fillFrom(DeviceMemory source, long from, long length, DeviceKernels bytes) {
    for (long done = 0; done < length; ) {
      Buffer<?> part = parts.get(index);
      long step = Math.min(part.bytes() - within, length - done);
      if (part.memory() != source || part.offset() + within != from + done) {
        bytes.copy(part.memory(), part.offset() + within, source, from + done, step);
      }
      advance(step);
      done += step;
    }
  }

  void drainTo(DeviceMemory target, long to, DeviceKernels bytes) {
    for (long at = to; remaining > 0; ) {
      long step = contiguous();
      bytes.copy(target, at, memory(), offset(), step);
      advance(step);
      at += step;
    }
  }
}
