package io.ccl.runtime.progress;

import io.ccl.CclException;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Operation;
import io.ccl.internal.Pending;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.Reservation;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of a non-blocking call, or of a message. Ending it allocates nothing and runs no code
 * of the user's, so it cannot fail.
 */
public final class Completion<V extends @Nullable Object> implements Pending<V> {

  private final ProgressEngine progress;
  private final @Nullable Operation<V> operation;

  private final CallCounters counters = new CallCounters();
  private WaitClock clock;

  /** Null unless the call is non-blocking, and so counts as pending. */
  private @Nullable Reservation reservation;

  /** Made by the first thread that blocks on the call. Most calls never need it. */
  private volatile @Nullable CountDownLatch latch;

  /** The futures that wait for the call to end, linked. */
  private volatile FutureCompleter.@Nullable Task<?> futures;

  /** Null unless the call is a non-blocking receive. */
  private @Nullable Runnable canceller;

  private volatile boolean ended;

  // Published by the write of ended.
  private @Nullable V value;
  private @Nullable Throwable failure;

  /** A message has no operation. */
  Completion(ProgressEngine progress, @Nullable Operation<V> operation, WaitClock clock) {
    this.progress = progress;
    this.operation = operation;
    this.clock = clock;
  }

  void releaseAtEnd(Reservation buffers) {
    reservation = buffers;
  }

  /** Makes the completion of a blocking or prepared message ready for its next run. */
  public void reset() {
    counters.clear();
    if (ended) {
      ended = false;
    }
  }

  /** Makes a prepared message count as awaited whenever the call that it is part of does. */
  @SuppressWarnings("ReferenceEquality")
  public void useClock(WaitClock newClock) {
    if (clock != newClock) {
      clock = newClock;
    }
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

  @SuppressWarnings("ReferenceEquality")
  private void end(@Nullable V result, @Nullable Throwable cause) {
    if (!hasEnded()) {
      if (value != result) {
        value = result;
      }
      failure = cause;
      Reservation buffers = reservation;
      try {
        if (buffers != null) {
          buffers.release();
        }
      } finally {
        if (buffers != null) {
          progress.removePending();
        }
        ended = true;
        CountDownLatch waiting = latch;
        if (waiting != null) {
          waiting.countDown();
        }
        if (futures != null) {
          handOverFutures();
        }
      }
    }
  }

  /** Returns whether the call has failed. The thread has seen it end, or has not started it. */
  public boolean hasFailed() {
    return failure != null;
  }

  /** As {@link #await}, for a blocking message, which is not counted as pending until it waits. */
  public void awaitBlockingMessage(Backoff backoff) {
    if (!ended) {
      progress.helpBlockingMessage(this, backoff);
    } else {
      progress.handOverMessages();
    }
    if (failure != null) {
      throw toThrow(failure);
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
    progress.thread().onAwait();
    if (!ended) {
      progress.helpUntilDone(this, null);
    }
    if (failure != null) {
      throw toThrow(failure);
    }
    return value;
  }

  private RuntimeException toThrow(Throwable cause) {
    return switch (cause) {
      case CclException known -> progress.lifecycle().report(known);
      case RuntimeException other -> other;
      case Error error -> throw Membership.unwrap(error);
      case Throwable checked -> progress.lifecycle().report(progress.lifecycle().fail(checked));
    };
  }

  @Override
  public boolean awaitEnd(long nanos) {
    needProgressThread();
    clock.beginWait();
    try {
      if (progress.isInStep()) {
        pollFor(nanos);
      } else {
        sleepUntilEnd(nanos);
      }
      if (Thread.currentThread().isInterrupted() && !hasEnded()) {
        progress.helpUntilDone(this, null);
      }
    } finally {
      clock.endWait();
    }
    return isDone();
  }

  /** Blocks until the call ends, the time runs out, or the thread is interrupted. */
  void sleepUntilEnd(long nanos) {
    try {
      CountDownLatch own = latch();
      boolean _ = ended || own.await(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized CountDownLatch latch() {
    CountDownLatch own = latch;
    if (own == null) {
      own = new CountDownLatch(1);
      latch = own;
    }
    return own;
  }

  /** The caller is about to poll or block without running the call itself. */
  private void needProgressThread() {
    if (!ended) {
      progress.thread().stopDeferring();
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
    while (!isQueued() && !hasEnded() && progress.isInStep() && progress.tryMoveMessages()) {}
    if (hasEnded()) {
      return true;
    }
    needProgressThread();
    clock.poll();
    return false;
  }

  @Override
  public int awaitAny(List<Pending<?>> calls) {
    return AnyWait.await(calls);
  }

  /** Sets what tries to end the call with a {@link CancellationException}. */
  public void cancelWith(Runnable attempt) {
    canceller = attempt;
  }

  @Override
  public boolean cancel() {
    if (canceller != null && !ended) {
      canceller.run();
    }
    return isCancelled();
  }

  @Override
  public boolean isCancelled() {
    return ended && failure instanceof CancellationException;
  }

  ProgressEngine progress() {
    return progress;
  }

  public boolean hasEnded() {
    return ended;
  }

  @Override
  public <R extends @Nullable Object> CompletableFuture<R> toFuture(Supplier<R> result) {
    FutureCompleter.Task<R> task = new FutureCompleter.Task<>(result);
    if (ended) {
      task.complete();
      return task.future;
    }
    needProgressThread();
    progress.futures().expect();
    clock.beginWait();
    synchronized (this) {
      task.next = futures;
      futures = task;
    }
    if (ended) {
      handOverFutures();
    }
    return task.future;
  }

  private synchronized void handOverFutures() {
    for (FutureCompleter.Task<?> task = futures; task != null; task = futures) {
      futures = task.next;
      clock.endWait();
      progress.futures().callEnded(task);
    }
  }

  @Override
  public CallCounters counters() {
    return counters;
  }
}
