package io.ccl.backend.tcp;

import io.ccl.spi.HostMemory;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A cache of ByteBuffer views of the application's native memory, so that sending allocates
 * nothing. The views are held weakly; otherwise they would keep an automatic arena's memory from
 * being freed.
 */
final class BufferViews {
  private static final int CAPACITY = 256;

  /**
   * A ByteBuffer cannot span 2 GiB, so a view starts at a multiple of this and covers most of the
   * next window too.
   */
  private static final long WINDOW_BYTES = 1L << 30;

  private static final long SPAN_BYTES = Integer.MAX_VALUE - 8;

  private record View(HostMemory memory, long window, ByteBuffer buffer) {}

  private final @Nullable WeakReference<?>[] views = new WeakReference<?>[CAPACITY];
  private int lastHit;
  private int nextVictim;

  /**
   * Returns a buffer whose remaining bytes are the given range. It is valid until the next call.
   */
  ByteBuffer of(HostMemory memory, long offset, int bytes) {
    long window = offset & -WINDOW_BYTES;
    int start = (int) (offset - window);
    return find(memory, window).clear().limit(start + bytes).position(start);
  }

  private ByteBuffer find(HostMemory memory, long window) {
    // Programs tend to use their buffers in the same order each time, so search from the last hit.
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
