package io.ccl.internal.compression;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Segments over the few payload buffers that a codec sees, so that bulk copies make no garbage. */
final class PayloadViews {
  private static final int CAPACITY = 8;

  private record View(ByteBuffer buffer, MemorySegment segment) {}

  private final @Nullable View[] views = new View[CAPACITY];
  private int next;

  /** Returns a segment over the buffer's whole capacity. */
  @SuppressWarnings("ReferenceEquality")
  MemorySegment of(ByteBuffer buffer) {
    for (View view : views) {
      if (view != null && view.buffer == buffer) {
        return view.segment;
      }
    }
    View view = new View(buffer, MemorySegment.ofBuffer(buffer.duplicate().clear()));
    views[next] = view;
    next = (next + 1) % CAPACITY;
    return view.segment;
  }
}
