package io.ccl.backend.cpu;

import io.ccl.spi.HostMemory;

/** Where {@link HostDevices} get their memory. Thread-safe. */
public interface HostAllocator {
  /**
   * Returns this many zeroed bytes, possibly 0, that any thread may use.
   *
   * @throws io.ccl.CclException if there is no room
   */
  HostMemory allocate(long bytes);

  /** Frees what {@link #allocate} returned, once. */
  void free(HostMemory memory);
}
