package io.ccl.runtime.progress;

import io.ccl.CclException;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Pending;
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
  private final boolean queued;
  private final WaitClock clock;
  private final Runnable releaseBuffers;
  private final CallCounters counters = new CallCounters();
  private final CountDownLatch ended = new CountDownLatch(1);

  // Published by the latch.
  private @Nullable V value;
  private @Nullable Throwable failure;

  Completion(ProgressEngine progress, boolean queued, WaitClock clock, Runnable releaseBuffers) {
    this.progress = progress;
    this.queued = queued;
    this.clock = clock;
    this.releaseBuffers = releaseBuffers;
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
        releaseBuffers.run();
      } finally {
        progress.ended();
        ended.countDown();
      }
    }
  }

  /** Returns whether it is a collective in the queue, rather than a message. */
  boolean isQueued() {
    return queued;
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

  /** Returns at the end of the call or of the time, or with the thread's interrupt set. */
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
    // What is queued by now differs by rank, so only messages may move.
    while (!queued && !hasEnded() && progress.isInStep() && progress.moveMessagesInStep()) {}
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
      settle(future, result);
    } else {
      // A dependant may block, or call the communicator, so it gets a thread of its own.
      Thread.startVirtualThread(() -> settleAtEnd(future, result));
    }
    return future;
  }

  private <R extends @Nullable Object> void settleAtEnd(
      CompletableFuture<R> future, Supplier<R> result) {
    clock.beginWait();
    while (!hasEnded()) {
      Thread.interrupted();
      sleepUntilEnd(Long.MAX_VALUE);
    }
    clock.endWait();
    while (!future.isDone()) {
      try {
        settle(future, result);
      } catch (OutOfMemoryError e) {
        LockSupport.parkNanos(AWAIT_MEMORY_NANOS);
      }
    }
  }

  private static <R extends @Nullable Object> void settle(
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
