package io.ccl.internal;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A call that was started and may not have ended. */
public interface Pending<V extends @Nullable Object> {
  /**
   * Waits until the call ends, and returns its result or throws its failure. The thread runs the
   * call itself if no other thread has begun to.
   */
  V await();

  /** Waits for a limited time, and returns whether the call has succeeded or failed. */
  boolean awaitEnd(long nanos);

  boolean isDone();

  /** Waits until one of the calls, of which this is the first, has ended. Returns its index. */
  int awaitAny(List<Pending<?>> calls);

  /** Withdraws a receive that no message has matched, and returns whether it did. */
  boolean cancel();

  boolean isCancelled();

  /**
   * Returns a new future. Once the call has ended, a thread that ccl does not need completes it
   * with what {@code result} returns or throws.
   */
  <R extends @Nullable Object> CompletableFuture<R> toFuture(Supplier<R> result);

  /** Returns what the call did, once it is done. */
  CallCounters counters();
}
