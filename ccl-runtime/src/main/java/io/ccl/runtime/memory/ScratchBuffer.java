package io.ccl.runtime.memory;

import io.ccl.DataType;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.RankDevice;
import org.jspecify.annotations.Nullable;

/** Device memory that grows to the largest size asked for, and is then reused. */
public final class ScratchBuffer {
  private static final long MIN_BYTES = 4096;

  private final RankDevice<?> byteDevice;
  private @Nullable DeviceMemory memory;
  private long capacity;

  public ScratchBuffer(RankMemory rankMemory) {
    this.byteDevice = rankMemory.device(DataType.UINT8);
  }

  /** Returns at least this many bytes. Growing loses the contents. */
  public DeviceMemory atLeast(long size) {
    DeviceMemory current = memory;
    if (current == null || size > capacity) {
      free();
      long grown = Long.highestOneBit(Math.max(size, MIN_BYTES) * 2 - 1);
      current = byteDevice.allocate(grown);
      memory = current;
      capacity = grown;
    }
    return current;
  }

  public void free() {
    DeviceMemory old = memory;
    memory = null;
    if (old != null) {
      byteDevice.synchronize();
      byteDevice.free(old);
    }
  }
}
