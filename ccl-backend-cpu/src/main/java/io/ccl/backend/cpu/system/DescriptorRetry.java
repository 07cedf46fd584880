package io.ccl.backend.cpu.system;

import io.ccl.CclException;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Decides whether, and for how long, to retry opening a file while this process is out of file
 * descriptors.
 */
public final class DescriptorRetry {
  /** The longest time to wait for a free descriptor. */
  public static final Duration MAX_WAIT = Duration.ofSeconds(5);

  private static final long PAUSE_NANOS = 10_000_000;

  /** Failures further apart than this belong to different shortages. */
  private static final long GAP_NANOS = 1_000_000_000;

  static {
    // Loads these classes now: with no descriptor free, they could not be loaded from a directory.
    var _ = List.of(Descriptors.class, CclException.class);
  }

  private final long maxWaitNanos;
  private long lastNanos = System.nanoTime() - 2 * GAP_NANOS;
  private long firstNanos;

  public DescriptorRetry(Duration maxWait) {
    this.maxWaitNanos = maxWait.toNanos();
  }

  /**
   * Returns how long to retry. It is below the job's timeouts, so that the user sees the real
   * cause.
   */
  public static Duration maxWait(Settings settings) {
    return Collections.min(
        List.of(
            MAX_WAIT, settings.timeout().dividedBy(2), settings.heartbeatTimeout().dividedBy(2)));
  }

  /**
   * Records a failed attempt. Returns true if it failed for lack of a descriptor and should be
   * retried.
   *
   * @throws CclException if the shortage has lasted too long
   */
  public boolean shouldRetry(IOException failure) {
    if (!Descriptors.isShortage(failure)) {
      return false;
    }
    long now = System.nanoTime();
    firstNanos = now - lastNanos > GAP_NANOS ? now : firstNanos;
    lastNanos = now;
    if (now - firstNanos > maxWaitNanos) {
      throw new CclException(
          "process "
              + ProcessHandle.current().pid()
              + " has been out of file descriptors for "
              + maxWaitNanos / 1_000_000
              + " ms ("
              + failure.getMessage()
              + "): raise ulimit -n, or close files, sockets or communicators",
          failure);
    }
    return true;
  }

  /** Records a successful attempt, which ends the current shortage. */
  public void reset() {
    lastNanos = System.nanoTime() - 2 * GAP_NANOS;
  }

  /** Waits between two attempts. */
  public void pause() {
    LockSupport.parkNanos(PAUSE_NANOS);
  }
}
