package io.ccl.testkit.data;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.foreign.Arena;

/** The kind of memory that holds a buffer. */
public enum Storage {
  /** In the backend's own memory. */
  ALLOCATED,
  /** In a Java array. */
  ARRAY,
  /** In native memory at an odd address. */
  UNALIGNED;

  <T> DeviceBuffer<T> make(BufferAllocator allocator, DataType<T> type, long count) {
    return switch (this) {
      case ALLOCATED -> allocator.allocate(type, count);
      case ARRAY -> DeviceBuffer.wrap(type, ElementBits.array(type, count));
      case UNALIGNED ->
          DeviceBuffer.wrap(
              type, Arena.ofAuto().allocate(count * type.byteSize() + 1, Long.BYTES).asSlice(1));
    };
  }

  /** Returns the constant that is {@code places} after this one, wrapping around at the end. */
  @SuppressWarnings("EnumOrdinal")
  public Storage next(int places) {
    return values()[(ordinal() + places) % values().length];
  }
}
