package io.ccl;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Host memory for an {@link ExpertRouter}'s rows, which grows on demand. */
final class HostRows {
  private final Communicator ranks;
  private @Nullable DeviceBuffer<?> buffer;

  HostRows(Communicator ranks) {
    this.ranks = ranks;
  }

  /** Returns a buffer's memory, or a copy of it if it is on a device. */
  static MemorySegment readable(DeviceBuffer<?> rows) {
    if (rows.isHost()) {
      return rows.asSegment();
    }
    MemorySegment copy = allocate(rows.type(), rows.count());
    rows.read(copy);
    return copy;
  }

  /** Returns a buffer of this length, with undefined contents. */
  @SuppressWarnings("unchecked") // The type is compared.
  <T> DeviceBuffer<T> as(DataType<T> type, long count) {
    if (buffer == null || buffer.count() * buffer.type().byteSize() < count * type.byteSize()) {
      close();
      // The backend's own memory moves faster between processes, if it is on the host.
      DeviceBuffer<T> fresh = ranks.allocate(type, count + count / 4);
      if (!fresh.isHost()) {
        fresh.close();
        fresh = DeviceBuffer.wrap(type, allocate(type, count + count / 4));
      }
      buffer = fresh;
    }
    return buffer.type() == type
        ? ((DeviceBuffer<T>) buffer).slice(0, count)
        : DeviceBuffer.wrap(type, buffer.asSegment().asSlice(0, count * type.byteSize()));
  }

  void close() {
    if (buffer != null) {
      buffer.close();
      buffer = null;
    }
  }

  private static MemorySegment allocate(DataType<?> type, long count) {
    return Arena.ofAuto().allocate(count * type.byteSize(), 2 * Long.BYTES);
  }
}
