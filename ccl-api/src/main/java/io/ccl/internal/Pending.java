package io.ccl.internal;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A call that was started and may not have ended. */
public interface Pending<V extends @Nullable Object> {
  /** Waits for the end, helping if it can, and returns the result or throws the failure. */
  V await();

  /** Returns whether it ended in time, well or badly. */
  boolean awaitEnd(long nanos);

  boolean isDone();

  /**
   * Returns a new future. Once the call has ended, a thread that ccl does not need completes it
   * with what {@code result} returns or throws.
   */
  <R extends @Nullable Object> CompletableFuture<R> toFuture(Supplier<R> result);

  /** Returns what the call did, once it is done. */
  CallCounters counters();
}
