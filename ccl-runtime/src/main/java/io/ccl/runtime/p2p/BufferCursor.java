package io.ccl.runtime.p2p;

import io.ccl.internal.Buffer;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.spi.DeviceMemory;
import java.util.List;

/** A position in buffers that lie end to end. All lengths are in bytes. */
final class BufferCursor {
  private final List<? extends Buffer<?>> parts;
  private int index;
  private long within;
  private long remaining;

  BufferCursor(List<? extends Buffer<?>> parts, long length) {
    this.parts = parts;
    this.remaining = length;
    advance(0);
  }

  static long count(List<? extends Buffer<?>> parts) {
    long count = 0;
    for (Buffer<?> part : parts) {
      count += part.count();
    }
    return count;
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

  /** Returns how much lies together at the position. */
  long run() {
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

  void fillFrom(DeviceMemory source, long from, long length, DeviceKernels bytes) {
    for (long done = 0; done < length; ) {
      long step = Math.min(run(), length - done);
      bytes.copy(memory(), offset(), source, from + done, step);
      advance(step);
      done += step;
    }
  }

  void drainTo(DeviceMemory target, long to, DeviceKernels bytes) {
    for (long at = to; remaining > 0; ) {
      long step = run();
      bytes.copy(target, at, memory(), offset(), step);
      advance(step);
      at += step;
    }
  }
}
