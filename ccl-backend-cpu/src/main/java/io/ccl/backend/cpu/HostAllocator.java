package io.ccl.backend.cpu;

import io.ccl.spi.HostMemory;

/** Where {@link HostDevices} get their memory. Thread-safe. */
public interface HostAllocator {
  /**
   * Allocates zeroed memory that any thread may use. The size may be 0.
   *
   * @throws io.ccl.CclException if there is not enough memory
   */
  HostMemory allocate(long bytes);

  /**
   * Frees memory that {@link #allocate} returned. It is called at most once for each allocation.
   */
  void free(HostMemory memory);
}
