package io.ccl.backend.aeron;

import java.time.Duration;

/** Measures how long one step has been postponed for lack of heap or descriptors. */
final class ShortageTimer {
  /**
   * A postponed step is retried more often than this. A longer gap means that nobody was waiting,
   * and restarts the timer.
   */
  private static final long GAP_NANOS = 2_000_000_000;

  private final long timeoutNanos;
  private boolean begun;
  private long firstNanos;
  private long lastNanos;

  ShortageTimer(Duration timeout) {
    this.timeoutNanos = timeout.toNanos();
  }

  /** Records that the step is postponed again, and returns whether that has gone on too long. */
  boolean hasLastedTooLong() {
    long now = System.nanoTime();
    if (!begun || now - lastNanos > GAP_NANOS) {
      begun = true;
      firstNanos = now;
    }
    lastNanos = now;
    return now - firstNanos > timeoutNanos;
  }

  /** Records that the step could run. */
  void reset() {
    begun = false;
  }
}
