package io.ccl.spi;

import io.ccl.DeviceBuffer;
import io.ccl.internal.Allocation;
import io.ccl.internal.Buffer;
import java.util.Objects;

/** Converts between buffers and device memory, for backends that offer interop with other code. */
public final class DeviceBuffers {
  private DeviceBuffers() {}

  /** Returns a buffer over the first {@code count} elements. Closing it does not free them. */
  public static <T> DeviceBuffer<T> wrap(RankDevice<T> device, DeviceMemory memory, long count) {
    Objects.checkFromIndexSize(0, count, memory.byteSize() / device.type().byteSize());
    return new Buffer<>(device.type(), Allocation.borrowed(memory), device, count);
  }

  /**
   * Returns the memory that a buffer lies in.
   *
   * @throws IllegalStateException if the buffer is closed
   */
  public static DeviceMemory memory(DeviceBuffer<?> buffer) {
    Buffer<?> view = (Buffer<?>) buffer;
    view.checkOpen();
    return view.memory();
  }

  /** Returns where a buffer starts within its {@link #memory}, in bytes. */
  public static long offset(DeviceBuffer<?> buffer) {
    return ((Buffer<?>) buffer).offset();
  }
}
