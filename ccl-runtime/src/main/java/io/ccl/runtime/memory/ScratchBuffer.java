package io.ccl.runtime.memory;

import io.ccl.DataType;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.RankDevice;
import org.jspecify.annotations.Nullable;

/** Device memory that grows to the largest size asked for, and is then reused. */
public final class ScratchBuffer {
  private static final long SMALLEST = 4096;

  private final RankDevice<?> bytes;
  private @Nullable DeviceMemory memory;
  private long capacity;

  public ScratchBuffer(RankMemory rankMemory) {
    this.bytes = rankMemory.device(DataType.UINT8);
  }

  /** Returns at least this many bytes. Growing loses the contents. */
  public DeviceMemory atLeast(long size) {
    DeviceMemory current = memory;
    if (current == null || size > capacity) {
      free();
      long grown = Long.highestOneBit(Math.max(size, SMALLEST) * 2 - 1);
      current = bytes.allocate(grown);
      memory = current;
      capacity = grown;
    }
    return current;
  }

  public void free() {
    DeviceMemory old = memory;
    memory = null;
    if (old != null) {
      bytes.synchronize();
      bytes.free(old);
    }
  }
}
