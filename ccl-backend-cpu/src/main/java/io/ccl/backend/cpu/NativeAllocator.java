package io.ccl.backend.cpu;

import io.ccl.CclException;
import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;

/** Allocates native memory. Each allocation has its own arena, so a use after free throws. */
final class NativeAllocator implements HostAllocator {
  private static final int CACHE_LINE_BYTES = 64;

  private record Owner(Arena arena) {}

  @Override
  @SuppressWarnings("MustBeClosedChecker") // free closes it.
  public HostMemory allocate(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("cannot allocate " + bytes + " bytes");
    }
    Arena arena = Arena.ofShared();
    try {
      return HostMemory.of(arena.allocate(bytes, CACHE_LINE_BYTES), new Owner(arena));
    } catch (OutOfMemoryError | IllegalArgumentException e) { // The latter if the size overflows.
      arena.close();
      throw new CclException(
          "out of native memory for a buffer of "
              + bytes
              + " bytes; close unused buffers or allocate less",
          e);
    }
  }

  @Override
  public void free(HostMemory memory) {
    if (!(memory.attachment() instanceof Owner owner)) {
      throw new IllegalArgumentException("the memory is not from the native allocator");
    }
    owner.arena().close();
  }
}
