package io.ccl.backend.aeron;

import java.time.Duration;

/** Times how long one step has been put off for want of {@link ResourceCheck}. */
final class ShortageTimer {
  /** A step that is put off is tried more often than this, or nobody is waiting for it. */
  private static final long GAP_NANOS = 2_000_000_000;

  private final long patienceNanos;
  private boolean begun;
  private long firstNanos;
  private long lastNanos;

  ShortageTimer(Duration patience) {
    this.patienceNanos = patience.toNanos();
  }

  /** Notes that the step is put off again, and returns whether that has gone on too long. */
  boolean lasts() {
    long now = System.nanoTime();
    if (!begun || now - lastNanos > GAP_NANOS) {
      begun = true;
      firstNanos = now;
    }
    lastNanos = now;
    return now - firstNanos > patienceNanos;
  }

  /** Notes that the step could be taken. */
  void end() {
    begun = false;
  }
}
