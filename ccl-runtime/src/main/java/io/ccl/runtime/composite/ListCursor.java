package io.ccl.runtime.composite;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.runtime.collective.CallScope;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Copies ranges to and from a list of buffers, as if they lay end to end. */
final class ListCursor {
  private final CallScope scope;
  private @Nullable BufferList list;

  // The buffer that was last copied, and the position of its first element.
  private int current;
  private long currentStart;

  ListCursor(CallScope scope) {
    this.scope = scope;
  }

  void attach(BufferList buffers, long firstPosition) {
    list = buffers;
    current = 0;
    currentStart = firstPosition;
  }

  void detach() {
    list = null;
  }

  /** Copies between the list, from a position on, and the start of another buffer. */
  void copy(long from, Buffer<?> other, long count, boolean toList) {
    BufferList parts = Objects.requireNonNull(list, "the call is over");
    while (currentStart > from) {
      currentStart -= parts.get(--current).count();
    }
    for (long done = 0; done < count; ) {
      Buffer<?> part = parts.get(current);
      long offset = from + done - currentStart;
      long length = Math.min(count - done, part.count() - offset);
      if (length <= 0) {
        currentStart += part.count();
        current++;
        continue;
      }
      if (toList) {
        scope.copy(part, offset, other, done, length);
      } else {
        scope.copy(other, done, part, offset, length);
      }
      done += length;
    }
  }

  /** Returns the buffer that holds a whole range of the list, or null if no single one does. */
  @Nullable Buffer<?> holder(long from, long count) {
    BufferList parts = Objects.requireNonNull(list, "the call is over");
    while (currentStart > from) {
      currentStart -= parts.get(--current).count();
    }
    while (from - currentStart >= parts.get(current).count()) {
      currentStart += parts.get(current++).count();
    }
    return from - currentStart + count <= parts.get(current).count() ? parts.get(current) : null;
  }

  /** Returns a position's index in the buffer that {@link #holder} has just returned. */
  long indexInHolder(long position) {
    return position - currentStart;
  }
}
