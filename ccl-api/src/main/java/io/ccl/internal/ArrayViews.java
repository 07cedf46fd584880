package io.ccl.internal;

import io.ccl.DeviceBuffer;
import java.lang.ref.WeakReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Caches the buffers that wrap recently used arrays, so that a call on an array allocates nothing.
 * The references are weak, so the cache keeps no array alive.
 */
public final class ArrayViews {
  private static final int SLOTS = 1024;
  private static final int PROBES = 4;

  private final @Nullable WeakReference<?>[] slots = new WeakReference<?>[SLOTS + PROBES];
  private int evictions;

  @SuppressWarnings({"unchecked", "ReferenceEquality"})
  public <A, T> Buffer<T> of(A array, Function<A, DeviceBuffer<T>> wrap) {
    int first = System.identityHashCode(array) & (SLOTS - 1);
    int vacant = -1;
    for (int slot = first; slot < first + PROBES; slot++) {
      WeakReference<?> reference = slots[slot];
      Buffer<?> view = reference == null ? null : (Buffer<?>) reference.get();
      if (view == null) {
        vacant = vacant < 0 ? slot : vacant;
      } else if (view.memory().space() == array) {
        return (Buffer<T>) view;
      }
    }
    Buffer<T> view = (Buffer<T>) wrap.apply(array);
    slots[vacant >= 0 ? vacant : first + (evictions++ & (PROBES - 1))] = new WeakReference<>(view);
    return view;
  }
}
