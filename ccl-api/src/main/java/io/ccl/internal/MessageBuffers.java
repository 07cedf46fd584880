package io.ccl.internal;

import io.ccl.DataType;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One direction of a {@link Transfer}: its peer, its tag, and its buffers, which lie end to end.
 */
public final class MessageBuffers {
  private static final Buffer<?>[] NONE = {};

  /** Whether the transfer has this direction at all. The other fields count only if it has. */
  public boolean present;

  public DataType<?> type = DataType.UINT8;
  public int peer;
  public long tag;

  /** The elements in all buffers. */
  public long count;

  // Most messages have one buffer, which then needs no array.
  private @Nullable Buffer<?> first;
  private @Nullable Buffer<?>[] others = NONE;
  private int size;

  /** Sets the envelope. The buffers are added afterwards. */
  public void set(DataType<?> newType, int newPeer, long newTag) {
    present = true;
    // Storing a reference costs a collector's barrier, which shows in a short message.
    if (type != newType) {
      type = newType;
    }
    peer = newPeer;
    tag = newTag;
  }

  public void add(Buffer<?> buffer) {
    if (size == 0) {
      first = buffer;
    } else {
      if (others.length < size) {
        others = Arrays.copyOf(others, 2 * size);
      }
      others[size - 1] = buffer;
    }
    size++;
    count += buffer.count();
  }

  public int size() {
    return size;
  }

  @SuppressWarnings("NullAway") // Every index below the size has a buffer.
  public Buffer<?> get(int index) {
    return index == 0 ? first : others[index - 1];
  }

  public long bytes() {
    return count * type.byteSize();
  }

  /** Empties it, and lets the buffers be collected. */
  public void clear() {
    for (int i = 1; i < size; i++) {
      others[i - 1] = null;
    }
    first = null;
    present = false;
    size = 0;
    count = 0;
  }
}
