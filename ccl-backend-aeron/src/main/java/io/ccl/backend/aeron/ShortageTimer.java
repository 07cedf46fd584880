package io.ccl.backend.aeron;

import java.time.Duration;

/** Measures how long one step has been postponed for lack of heap or descriptors. */
final class ShortageTimer {
  /**
   * A postponed step is retried more often than this. A longer gap means that nobody was waiting,
   * and restarts the timer.
   */
  private static final long GAP_NANOS = 2_000_000_000;

  private final long patienceNanos;
  private boolean begun;
  private long firstNanos;
  private long lastNanos;

  ShortageTimer(Duration patience) {
    this.patienceNanos = patience.toNanos();
  }

  /** Records that the step is postponed again, and returns whether that has gone on too long. */
  boolean lasts() {
    long now = System.nanoTime();
    if (!begun || now - lastNanos > GAP_NANOS) {
      begun = true;
      firstNanos = now;
    }
    lastNanos = now;
    return now - firstNanos > patienceNanos;
  }

  /** Records that the step could run. */
  void end() {
    begun = false;
  }
}
