package io.ccl.runtime.progress;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Measures how long the program waits for a non-blocking call, because only that time counts toward
 * the timeout. The program waits while a thread is blocked on the request, while the request has a
 * future, and while it polls the request in a tight loop.
 */
public final class WaitClock {
  /** A program that leaves more time between two polls is taken to be computing. */
  private static final long POLLING_GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  private final AtomicInteger waiters = new AtomicInteger();

  /** How many of the waiters are in {@code awaitAny}. */
  private final AtomicInteger anyWaiters = new AtomicInteger();

  // Threads that poll at once may lose an update, which only makes the timeout a little later.
  private volatile boolean everPolled;
  private volatile boolean polled;
  private volatile long polledAt;
  private volatile long pollingNanos;

  // Guarded by the progress lock.
  private long pollingNanosTaken;

  public void beginWait() {
    waiters.incrementAndGet();
  }

  public void endWait() {
    waiters.decrementAndGet();
  }

  public void beginWaitForAny() {
    anyWaiters.incrementAndGet();
    beginWait();
  }

  public void endWaitForAny() {
    endWait();
    anyWaiters.decrementAndGet();
  }

  /** Returns whether a thread waits for this call or for any one of some others. */
  public boolean isOneOfSeveral() {
    return anyWaiters.get() > 0;
  }

  void poll() {
    long now = System.nanoTime();
    long gap = now - polledAt;
    long before = pollingNanos;
    pollingNanos = everPolled && gap < POLLING_GAP_NANOS ? before + gap : before;
    polledAt = now;
    everPolled = true;
    polled = true;
  }

  /** Returns how much the program waited of the {@code elapsedNanos} since the last such call. */
  public long takeWaited(long elapsedNanos) {
    long total = pollingNanos;
    long polling = total - pollingNanosTaken;
    pollingNanosTaken = total;
    return waiters.get() > 0 ? elapsedNanos : Math.clamp(polling, 0, elapsedNanos);
  }

  /** Returns whether the request was polled since the last such call. */
  public boolean takePolled() {
    boolean result = polled;
    if (result) {
      polled = false;
    }
    return result;
  }
}
