package io.ccl.backend.tcp;

import java.lang.ref.SoftReference;

/**
 * Detects a full heap before work that an {@link OutOfMemoryError} would leave half done. The JVM
 * clears soft references before it throws that error, so there is room as long as this one is set.
 */
final class HeapCheck {
  private static final int BYTES = 128 * 1024;

  private SoftReference<byte[]> reserve = new SoftReference<>(null);

  /** Throws {@link OutOfMemoryError} if the heap is full. */
  void require() {
    if (reserve.get() == null) {
      reserve = new SoftReference<>(new byte[BYTES]);
    }
  }
}
