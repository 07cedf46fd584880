package io.ccl.backend.nccl.cuda;

import io.ccl.backend.nccl.cuda.MemoryPool.Block;
import org.jspecify.annotations.Nullable;

/** Device memory borrowed from the rank's pool for the length of one operation. */
public final class DeviceScratch {
  private final CudaAllocator allocator;
  private @Nullable Block block;

  /** Makes one that holds nothing yet. */
  public DeviceScratch(CudaAllocator allocator) {
    this.allocator = allocator;
  }

  /** Returns the address of so many bytes, in place of what it held. */
  public long acquire(long bytes) {
    release();
    block = allocator.take(bytes);
    return block.address();
  }

  /** Gives back what it holds, on which no stream but the {@link WorkQueue}'s may have work. */
  public void release() {
    Block held = block;
    if (held != null) {
      block = null;
      allocator.give(held);
    }
  }
}
