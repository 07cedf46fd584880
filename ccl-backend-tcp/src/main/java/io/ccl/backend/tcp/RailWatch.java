package io.ccl.backend.tcp;

/**
 * Decides when a link that waits has its rails probed. A path that drops all packets breaks no
 * connection for many minutes, and looks like a peer that is computing.
 */
final class RailWatch {
  private static final long FIRST_PROBE_NANOS = 500_000_000;
  private static final long LONGEST_INTERVAL_NANOS = 16_000_000_000L;

  private int lastProgress;
  private long sinceNanos = System.nanoTime();
  private long intervalNanos = FIRST_PROBE_NANOS;

  /** Takes a number that changes whenever the link moves a frame. */
  boolean isProbeDue(int progress) {
    long now = System.nanoTime();
    boolean due = progress == lastProgress && now - sinceNanos > intervalNanos;
    if (due || progress != lastProgress) {
      intervalNanos = due ? Math.min(2 * intervalNanos, LONGEST_INTERVAL_NANOS) : FIRST_PROBE_NANOS;
      sinceNanos = now;
      lastProgress = progress;
    }
    return due;
  }
}
