package io.ccl.runtime.p2p;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The sends to one peer whose RTS has not been answered, by the id in that RTS. An id holds the
 * send's index in an array, so that finding it allocates nothing, and a serial number, so that it
 * is never used twice.
 */
final class RendezvousSends {
  private static final int INDEX_BITS = 20;

  private @Nullable MessageRequest[] sends = {};
  private int[] freeIndices = {};
  private int free;
  private long serial;

  /** Sets the request's {@code sendId}. */
  void add(MessageRequest request) {
    if (free == 0) {
      int old = sends.length;
      sends = Arrays.copyOf(sends, Math.max(2, 2 * old));
      freeIndices = new int[sends.length];
      for (int index = old; index < sends.length; index++) {
        freeIndices[free++] = index;
      }
    }
    int index = freeIndices[--free];
    sends[index] = request;
    request.sendId = (++serial << INDEX_BITS) | index;
  }

  @Nullable MessageRequest get(long id) {
    MessageRequest request = index(id) < sends.length ? sends[index(id)] : null;
    return request != null && request.sendId == id ? request : null;
  }

  MessageRequest remove(long id) {
    MessageRequest request = get(id);
    if (request == null) {
      throw new IllegalStateException("a peer answered an RTS that was not sent");
    }
    sends[index(id)] = null;
    freeIndices[free++] = index(id);
    request.sendId = 0;
    return request;
  }

  private static int index(long id) {
    return (int) id & ((1 << INDEX_BITS) - 1);
  }
}
