package io.ccl.runtime.membership;

import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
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

  /** Returns this call, which ends with no result as soon as a condition holds, and can go on. */
  default PendingCall<Optional<V>> until(BooleanSupplier condition) {
    PendingCall<V> whole = this;
    return new PendingCall<>() {
      @Override
      @SuppressWarnings("NullableOptional") // Null means that it must wait longer.
      public @Nullable Optional<V> poll() {
        V result = whole.poll();
        return result != null || condition.getAsBoolean() ? Optional.ofNullable(result) : null;
      }

      @Override
      public long pollNanos() {
        return whole.pollNanos();
      }

      @Override
      public void interrupted(InterruptedException interrupt) {
        whole.interrupted(interrupt);
      }
    };
  }
}
