package io.ccl.tests.host;

import java.util.concurrent.locks.LockSupport;

/** Keeps the heap full for a given time. */
final class FullHeap {
  private static volatile Object[] ballast;

  private FullHeap() {}

  static void hold(long nanos) {
    hold(nanos, () -> {});
  }

  /** Runs {@code signal} twice: before filling the heap, and once it is full. */
  static void hold(long nanos, Runnable signal) {
    // Both are called once now, because linking a method on its first call allocates.
    sleep(1);
    signal.run();
    for (int length = 1 << 16; length > 0; length /= 4) {
      try {
        while (true) {
          Object[] next = new Object[length];
          next[0] = ballast;
          ballast = next;
        }
      } catch (OutOfMemoryError full) {
        // Smaller arrays fill the rest.
      }
    }
    signal.run();
    sleep(nanos);
    ballast = null;
  }

  static void sleep(long nanos) {
    long start = System.nanoTime();
    do {
      LockSupport.parkNanos(1_000_000);
    } while (System.nanoTime() - start < nanos);
  }
}
