package io.ccl;

import io.ccl.internal.Pending;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking call. It makes progress whether or not anyone waits, and any thread may wait. Its
 * buffers belong to it until it is done. An interrupt during a wait aborts the communicator.
 *
 * <p>Only time that the program spends waiting for it counts toward the timeout: in {@code await},
 * once it has a future, and between calls of {@link #isDone} that are less than 20 ms apart.
 */
public sealed class Request permits ValueRequest {
  private final Pending<?> pending;

  Request(Pending<?> pending) {
    this.pending = pending;
  }

  /** As {@link #awaitAll(Iterable)}. */
  public static void awaitAll(Request... requests) {
    awaitAll(Arrays.asList(requests));
  }

  /** Waits until all are done, even if some fail, and then throws the first failure. */
  public static void awaitAll(Iterable<? extends Request> requests) {
    Throwable first = null;
    for (Request request : requests) {
      try {
        request.await();
      } catch (RuntimeException | Error e) {
        first = first == null ? e : first;
      }
    }
    if (first instanceof Error error) {
      throw error;
    }
    if (first instanceof RuntimeException exception) {
      throw exception;
    }
  }

  /**
   * Waits until the call is done and its result usable.
   *
   * @throws CclException if it failed
   */
  public final void await() {
    pending.await();
  }

  /**
   * Waits for a limited time. If that runs out, the call goes on and keeps its buffers.
   *
   * @return whether the call is done
   * @throws CclException if it failed
   */
  public final boolean await(Duration limit) {
    if (!pending.awaitEnd(TimeUnit.NANOSECONDS.convert(limit))) {
      return false;
    }
    await();
    return true;
  }

  /** Returns whether the call has succeeded or failed; {@link #await()} then tells which. */
  public final boolean isDone() {
    return pending.isDone();
  }

  /**
   * Returns a new future that ends as the call does. Cancelling it does not stop the call, and its
   * dependants never run on a thread that ccl needs.
   */
  @SuppressWarnings("NullAway") // Void has no value but null.
  public final CompletableFuture<Void> toFuture() {
    return this.<@Nullable Void>future(
        () -> {
          await();
          return null;
        });
  }

  <R extends @Nullable Object> CompletableFuture<R> future(Supplier<R> result) {
    return pending.toFuture(result);
  }

  /** Waits as {@link #await()} does, and returns what the call did. */
  public final CollectiveStats stats() {
    await();
    return new CollectiveStats(pending.counters());
  }
}
