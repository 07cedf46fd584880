package io.ccl.runtime.progress;

import io.ccl.CclException;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Operation;
import io.ccl.internal.Pending;
import io.ccl.runtime.memory.Reservation;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of a non-blocking call, or of a message. Ending it allocates nothing and runs no code
 * of the user's, so it cannot fail.
 */
public final class Completion<V extends @Nullable Object> implements Pending<V> {
  private static final long AWAIT_MEMORY_NANOS = 50_000_000;

  private final ProgressEngine progress;
  private final @Nullable Operation<V> operation;
  private final WaitClock clock;
  private final @Nullable Reservation reservation;
  private final CallCounters counters = new CallCounters();
  private final CountDownLatch ended = new CountDownLatch(1);

  // Published by the latch.
  private @Nullable V value;
  private @Nullable Throwable failure;

  /** A message has no operation, and a blocking message no reservation. */
  Completion(
      ProgressEngine progress,
      @Nullable Operation<V> operation,
      WaitClock clock,
      @Nullable Reservation reservation) {
    this.progress = progress;
    this.operation = operation;
    this.clock = clock;
    this.reservation = reservation;
  }

  /** Returns the operation of a queued call, and says that this thread is about to run it. */
  Operation<V> beginHere() {
    Objects.requireNonNull(reservation).runHere();
    return Objects.requireNonNull(operation);
  }

  public void complete(V result) {
    end(result, null);
  }

  /** Does nothing if it has ended. */
  public void fail(Throwable cause) {
    end(null, cause);
  }

  private void end(@Nullable V result, @Nullable Throwable cause) {
    if (!hasEnded()) {
      value = result;
      failure = cause;
      try {
        if (reservation != null) {
          reservation.release();
        }
      } finally {
        progress.ended();
        ended.countDown();
      }
    }
  }

  /** Returns whether it is a collective in the queue, rather than a message. */
  boolean isQueued() {
    return operation != null;
  }

  public WaitClock clock() {
    return clock;
  }

  @Override
  @SuppressWarnings("NullAway") // The value is null only if the call returned null.
  public V await() {
    if (!hasEnded()) {
      progress.helpUntilDone(this);
    }
    if (failure == null) {
      return value;
    }
    throw switch (failure) {
      case CclException known -> progress.lifecycle().report(known);
      case RuntimeException other -> other;
      case Error error -> throw error;
      case Throwable checked -> progress.lifecycle().report(progress.lifecycle().fail(checked));
    };
  }

  @Override
  public boolean awaitEnd(long nanos) {
    clock.beginWait();
    try {
      if (progress.isInStep()) {
        pollFor(nanos);
      } else {
        sleepUntilEnd(nanos);
      }
      if (Thread.currentThread().isInterrupted() && !hasEnded()) {
        progress.helpUntilDone(this);
      }
    } finally {
      clock.endWait();
    }
    return isDone();
  }

  /** Blocks until the call ends, the time runs out, or the thread is interrupted. */
  void sleepUntilEnd(long nanos) {
    try {
      boolean _ = ended.await(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void pollFor(long nanos) {
    long start = System.nanoTime();
    Backoff backoff = new Backoff();
    while (!isDone()
        && System.nanoTime() - start < nanos
        && !Thread.currentThread().isInterrupted()) {
      backoff.pause();
    }
  }

  @Override
  public boolean isDone() {
    // In a ShardStep no other thread can move messages. Queued collectives must not run here,
    // because ranks may have queued different numbers of them by now.
    while (!isQueued() && !hasEnded() && progress.isInStep() && progress.moveMessagesInStep()) {}
    if (hasEnded()) {
      return true;
    }
    clock.poll();
    return false;
  }

  boolean hasEnded() {
    return ended.getCount() == 0;
  }

  @Override
  public <R extends @Nullable Object> CompletableFuture<R> toFuture(Supplier<R> result) {
    CompletableFuture<R> future = new CompletableFuture<>();
    if (hasEnded()) {
      completeFuture(future, result);
    } else {
      // A dependant may block, or call the communicator, so it gets a thread of its own.
      Thread.startVirtualThread(() -> completeAtEnd(future, result));
    }
    return future;
  }

  private <R extends @Nullable Object> void completeAtEnd(
      CompletableFuture<R> future, Supplier<R> result) {
    clock.beginWait();
    while (!hasEnded()) {
      Thread.interrupted();
      sleepUntilEnd(Long.MAX_VALUE);
    }
    clock.endWait();
    while (!future.isDone()) {
      try {
        completeFuture(future, result);
      } catch (OutOfMemoryError e) {
        LockSupport.parkNanos(AWAIT_MEMORY_NANOS);
      }
    }
  }

  private static <R extends @Nullable Object> void completeFuture(
      CompletableFuture<R> future, Supplier<R> result) {
    try {
      future.complete(result.get());
    } catch (Throwable e) {
      future.completeExceptionally(new CompletionException(e));
    }
  }

  @Override
  public CallCounters counters() {
    return counters;
  }
}
