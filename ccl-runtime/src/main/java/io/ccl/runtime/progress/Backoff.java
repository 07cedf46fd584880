package io.ccl.runtime.progress;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** How one thread waits for something that it must poll: it spins, then yields, then parks. */
public final class Backoff {
  private static final int SPINS = 400;
  private static final long YIELD_NANOS = 2_000_000;
  private static final long LONGEST_PARK_NANOS = 2_000_000;
  // A yield that takes longer gave the core to another thread, perhaps the very one waited for.
  private static final long CONTENDED_YIELD_NANOS = 2_500;

  private final @Nullable AtomicLong restedNanos;
  private int spinLimit = SPINS;
  private int spins;
  private boolean timing;
  private long sinceNanos;

  public Backoff() {
    this(null);
  }

  /** Adds the time that it rests, but not the time that it spins, to a total. */
  public Backoff(@Nullable AtomicLong restedNanos) {
    this.restedNanos = restedNanos;
  }

  /** Starts over, after progress. */
  public void reset() {
    spins = 0;
    timing = false;
  }

  /** Spins once and returns true, unless the time for spinning is over. */
  public boolean spin() {
    if (spins >= spinLimit) {
      return false;
    }
    spins++;
    Thread.onSpinWait();
    return true;
  }

  /** Gives up the core for a moment, and returns the time since the first such call. */
  public long rest() {
    long now = System.nanoTime();
    if (!timing) {
      timing = true;
      sinceNanos = now;
    }
    long waited = now - sinceNanos;
    if (waited < YIELD_NANOS) {
      yieldUntil(now, now + waited / 8);
    } else {
      LockSupport.parkNanos(Math.min(waited / 128, LONGEST_PARK_NANOS));
    }
    if (restedNanos != null) {
      restedNanos.addAndGet(System.nanoTime() - now);
    }
    return waited;
  }

  /**
   * Yields at least once. Polling less often in a long wait keeps the JIT from spending a new JVM's
   * cores on the polling code, which the waits for the JIT itself would make hot.
   */
  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the yield.
  private void yieldUntil(long startNanos, long endNanos) {
    long before = startNanos;
    do {
      Thread.yield();
      long after = System.nanoTime();
      spinLimit = after - before > CONTENDED_YIELD_NANOS ? 0 : SPINS;
      before = after;
    } while (spinLimit > 0 && before - endNanos < 0);
  }

  /** Returns whether the time for spinning is over. */
  public boolean isResting() {
    return timing;
  }

  /** Spins or rests, and returns the time spent resting so far. */
  public long pause() {
    return spin() ? 0 : rest();
  }
}
