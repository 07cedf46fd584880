package io.ccl.testkit.harness;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Polling loops that end at a deadline or an interrupt. */
public final class Polling {
  private static final long YIELDING_NANOS = 500_000_000;
  private static final long PARK_NANOS = 50_000;

  private Polling() {}

  /**
   * Polls until the condition holds. After the limit it fails, with {@code missing} in the message.
   */
  public static void until(
      Duration waitLimit, BooleanSupplier condition, Supplier<String> missing) {
    if (!within(waitLimit, condition)) {
      throw new Hang("after " + waitLimit.toMillis() + " ms, " + missing.get());
    }
  }

  /** Polls until the condition holds or the time is up, and returns whether it held. */
  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the yield.
  public static boolean within(Duration limit, BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      long waited = System.nanoTime() - start;
      if (waited > limit.toNanos()) {
        return false;
      }
      if (Thread.currentThread().isInterrupted()) {
        throw new CancellationException("another rank has failed");
      }
      if (waited < YIELDING_NANOS) {
        Thread.yield();
      } else {
        LockSupport.parkNanos(PARK_NANOS);
      }
    }
    return true;
  }

  /** Repeats an action for a while, to give a fault the chance to show. */
  public static void repeatFor(Duration time, Runnable action) {
    within(
        time,
        () -> {
          action.run();
          return false;
        });
  }
}
