package mpi;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/**
 * Wraps ranges of a program's buffers for ccl, and keeps the last few, since wrapping costs as much
 * as sending a short message. The cache is weakly held, so it keeps no buffer alive. Threads may
 * race on it: entries are immutable, and a lost one is made again.
 */
final class Views {
  private static final int SLOTS = 8;

  private record View(
      Object buffer, long start, long bytes, DataType<?> type, DeviceBuffer<?> wrapped) {}

  private static WeakReference<@Nullable View[]> recent = new WeakReference<>(new View[SLOTS]);
  private static int next;

  private Views() {}

  @SuppressWarnings({"unchecked", "ReferenceEquality"})
  static <T> DeviceBuffer<T> of(DataType<T> type, Object buffer, long start, long bytes) {
    @Nullable View[] views = recent.get();
    if (views == null) {
      views = new View[SLOTS];
      recent = new WeakReference<>(views);
    }
    for (View view : views) {
      if (view != null
          && view.buffer == buffer
          && view.start == start
          && view.bytes == bytes
          && view.type == type) {
        return (DeviceBuffer<T>) view.wrapped;
      }
    }
    DeviceBuffer<T> wrapped = DeviceBuffer.wrap(type, Memory.segment(buffer).asSlice(start, bytes));
    views[next++ & (SLOTS - 1)] = new View(buffer, start, bytes, type, wrapped);
    return wrapped;
  }
}
