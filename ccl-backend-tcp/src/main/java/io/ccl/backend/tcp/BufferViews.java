package io.ccl.backend.tcp;

import io.ccl.spi.HostMemory;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Byte buffers over the callers' native memory, kept so that sending makes no garbage. They are
 * held weakly, or they would keep an automatic arena's memory from being freed.
 */
final class BufferViews {
  private static final int CAPACITY = 256;

  /** A buffer cannot span 2 GiB, so each covers a window and reaches well into the next. */
  private static final long WINDOW_BYTES = 1L << 30;

  private static final long SPAN_BYTES = Integer.MAX_VALUE - 8;

  private record View(HostMemory memory, long window, ByteBuffer buffer) {}

  private final @Nullable WeakReference<?>[] views = new WeakReference<?>[CAPACITY];
  private int lastHit;
  private int nextVictim;

  /**
   * Returns a buffer whose remaining bytes are the range, and which is good until the next call.
   */
  ByteBuffer of(HostMemory memory, long offset, int bytes) {
    long window = offset & -WINDOW_BYTES;
    int start = (int) (offset - window);
    return find(memory, window).clear().limit(start + bytes).position(start);
  }

  private ByteBuffer find(HostMemory memory, long window) {
    // Programs use their buffers in turn, so the next one is mostly at or after the last.
    for (int i = 0; i < CAPACITY; i++) {
      int slot = (lastHit + i) % CAPACITY;
      WeakReference<?> held = views[slot];
      if (held != null
          && held.get() instanceof View view
          && view.memory().equals(memory)
          && view.window() == window) {
        lastHit = slot;
        return view.buffer();
      }
    }
    long span = Math.min(memory.byteSize() - window, SPAN_BYTES);
    ByteBuffer buffer = memory.segment().asSlice(window, span).asByteBuffer();
    lastHit = nextVictim;
    nextVictim = (nextVictim + 1) % CAPACITY;
    views[lastHit] = new WeakReference<>(new View(memory, window, buffer));
    return buffer;
  }
}
