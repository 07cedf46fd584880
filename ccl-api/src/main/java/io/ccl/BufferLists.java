package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.RandomAccess;
import org.jspecify.annotations.Nullable;

/**
 * Remembers recently checked lists, since the search for overlaps costs more than reducing small
 * buffers does. It holds them weakly, to keep no array alive.
 */
final class BufferLists {
  private final @Nullable WeakReference<?>[] slots = new WeakReference<?>[32];
  private int next;

  BufferList of(List<? extends DeviceBuffer<?>> list) {
    List<? extends DeviceBuffer<?>> indexed =
        list instanceof RandomAccess ? list : list.stream().toList();
    for (int slot = 0; slot < slots.length; slot++) {
      BufferList known = at(slot);
      if (known != null && holdsTheSame(known, indexed)) {
        return known;
      }
    }
    return remember(new BufferList(indexed));
  }

  @SuppressWarnings("ReferenceEquality")
  BufferList of(Buffer<?> only) {
    for (int slot = 0; slot < slots.length; slot++) {
      BufferList known = at(slot);
      if (known != null && known.size() == 1 && known.get(0) == only) {
        return known;
      }
    }
    return remember(new BufferList(List.of(only)));
  }

  private @Nullable BufferList at(int slot) {
    WeakReference<?> reference = slots[slot];
    return reference == null ? null : (BufferList) reference.get();
  }

  private BufferList remember(BufferList checked) {
    slots[next++ & (slots.length - 1)] = new WeakReference<>(checked);
    return checked;
  }

  @SuppressWarnings("ReferenceEquality")
  private static boolean holdsTheSame(BufferList known, List<? extends DeviceBuffer<?>> list) {
    if (known.size() != list.size()) {
      return false;
    }
    for (int i = 0; i < known.size(); i++) {
      if (known.get(i) != list.get(i)) {
        return false;
      }
    }
    return true;
  }
}
