package io.ccl.internal;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An immutable list of buffers that are known to be of one type and not to overlap. */
public final class BufferList {
  private final Buffer<?>[] buffers;
  private final long total;
  private final long layout;

  /** Copies and checks a list. */
  public BufferList(List<? extends DeviceBuffer<?>> list) {
    buffers = new Buffer<?>[list.size()];
    int index = 0;
    long sum = 0;
    long hash = buffers.length;
    for (DeviceBuffer<?> each : list) {
      if (!(each instanceof Buffer<?> buffer)) {
        throw new NullPointerException("buffer " + index + " of the list is null");
      }
      buffers[index++] = buffer;
      if (buffer.type() != buffers[0].type()) {
        throw new IllegalArgumentException(
            "the buffers are of different types: " + buffers[0].type() + " and " + buffer.type());
      }
      sum += buffer.count();
      hash = (Long.rotateLeft(hash, 29) ^ buffer.count()) * 0x9e3779b97f4a7c15L;
    }
    if (Buffer.anyOverlap(asList())) {
      throw new IllegalArgumentException(
          "two buffers of the list overlap or are the same: list each element once");
    }
    total = sum;
    layout = hash;
  }

  public int size() {
    return buffers.length;
  }

  public Buffer<?> get(int index) {
    return buffers[index];
  }

  /** Returns null if there is no buffer. */
  public @Nullable DataType<?> type() {
    return buffers.length == 0 ? null : buffers[0].type();
  }

  /** Returns the elements in all buffers. */
  public long total() {
    return total;
  }

  /** Returns a hash of the buffers' lengths, equal in all processes. */
  public long layout() {
    return layout;
  }

  public List<Buffer<?>> asList() {
    return List.of(buffers);
  }
}
