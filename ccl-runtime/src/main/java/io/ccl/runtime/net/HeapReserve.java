package io.ccl.runtime.net;

import org.jspecify.annotations.Nullable;

/**
 * Heap that is held back while there is plenty, and freed when an allocation fails. A rank whose
 * program has filled the heap can then still send heartbeats, and tell its peers why it failed.
 */
final class HeapReserve {
  /**
   * G1 gives out memory only in whole regions. A region is at most 1/1024 of the heap, from 1 to 32
   * MiB, and an array of over half a region gets one to itself.
   */
  private final int bytes =
      Math.clamp(Runtime.getRuntime().maxMemory() / 2000, 768 << 10, 17 << 20);

  private byte @Nullable [] held;

  void release() {
    held = null;
  }

  /** Takes the reserve, unless it is held or the heap is still nearly full. */
  void refill() {
    Runtime runtime = Runtime.getRuntime();
    if (held == null
        && runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory() > 8L * bytes) {
      try {
        held = new byte[bytes];
      } catch (OutOfMemoryError stillFull) {
        // The next heartbeat tries again.
      }
    }
  }
}
