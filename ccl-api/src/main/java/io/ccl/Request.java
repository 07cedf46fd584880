package io.ccl;

import io.ccl.internal.Pending;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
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
   * Waits until at least one is done, and returns the lowest index of those that are. It throws no
   * request's failure; {@link #await()} then tells how that one ended. The time counts toward the
   * timeout of each, and the requests may belong to different communicators.
   *
   * @throws IllegalArgumentException if the list is empty
   */
  public static int awaitAny(List<? extends Request> requests) {
    if (requests.isEmpty()) {
      throw new IllegalArgumentException("awaitAny needs at least one request");
    }
    List<Pending<?>> calls = new ArrayList<>(requests.size());
    for (Request request : requests) {
      calls.add(request.pending);
    }
    return calls.getFirst().awaitAny(calls);
  }

  /** Returns the index of the first request that {@link #isDone}, if any is. It does not wait. */
  public static OptionalInt pollAny(List<? extends Request> requests) {
    int index = 0;
    for (Request request : requests) {
      if (request.isDone()) {
        return OptionalInt.of(index);
      }
      index++;
    }
    return OptionalInt.empty();
  }

  /**
   * Withdraws a receive that no message has matched. The request is then done, its buffer is
   * unchanged and free, and the communicator stays usable. Any other call goes on as before: a
   * receive that has been matched, a send, a {@code sendReceive} or a collective.
   *
   * @return whether the request is now cancelled
   */
  public final boolean cancel() {
    return pending.cancel();
  }

  /** Returns whether {@link #cancel} has withdrawn the call. */
  public final boolean isCancelled() {
    return pending.isCancelled();
  }

  /**
   * Waits until the call is done and its result usable.
   *
   * @throws java.util.concurrent.CancellationException if it was cancelled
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
