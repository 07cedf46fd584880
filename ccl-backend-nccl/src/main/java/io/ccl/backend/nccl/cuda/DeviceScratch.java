package io.ccl.backend.nccl.cuda;

import io.ccl.backend.nccl.cuda.MemoryPool.Block;
import org.jspecify.annotations.Nullable;

/** Device memory taken from the rank's pool for the duration of one operation. */
public final class DeviceScratch {
  private final CudaAllocator allocator;
  private @Nullable Block block;

  /** Makes one that holds nothing yet. */
  public DeviceScratch(CudaAllocator allocator) {
    this.allocator = allocator;
  }

  /** Releases the current block, takes one of this size, and returns its address. */
  public long acquire(long bytes) {
    release();
    block = allocator.take(bytes);
    return block.address();
  }

  /**
   * Returns the block to the pool. No stream but the {@link WorkQueue}'s may still have work on it.
   */
  public void release() {
    Block held = block;
    if (held != null) {
      block = null;
      allocator.give(held);
    }
  }
}
