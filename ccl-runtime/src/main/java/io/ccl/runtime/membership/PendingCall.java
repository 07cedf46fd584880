package io.ccl.runtime.membership;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A call to the state machine that has to wait. Its caller polls it under the lock, and between
 * polls sleeps until the state changes or {@link #pollNanos} have passed.
 */
interface PendingCall<V> {
  /** Takes the steps that are due. Returns the result, or null if the call must wait longer. */
  @Nullable V poll();

  default long pollNanos() {
    return TimeUnit.MILLISECONDS.toNanos(25);
  }

  /** Takes an interrupt of the waiting thread, after the communicator has been failed for it. */
  default void interrupted(InterruptedException interrupt) {}
}
