package io.ccl.testkit.data;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;

/** A source of buffers in a backend's own memory. */
public interface BufferAllocator {
  <T> DeviceBuffer<T> allocate(DataType<T> type, long count);
}
