package io.ccl.runtime.progress;

import io.ccl.CclException;
import io.ccl.internal.Pending;
import io.ccl.internal.Tally;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The outcome of a non-blocking call, or of a message. */
public final class Completion<V extends @Nullable Object> implements Pending<V> {
  private final Dispatcher dispatcher;
  private final boolean queued;
  private final Runnable releaseBuffers;
  private final Tally tally = new Tally();
  private final CompletableFuture<V> outcome = new CompletableFuture<>();
  private volatile boolean watched;

  Completion(Dispatcher dispatcher, boolean queued, Runnable releaseBuffers) {
    this.dispatcher = dispatcher;
    this.queued = queued;
    this.releaseBuffers = releaseBuffers;
  }

  public void complete(V value) {
    end();
    outcome.complete(value);
  }

  public void fail(Throwable cause) {
    end();
    outcome.completeExceptionally(cause);
  }

  private void end() {
    releaseBuffers.run();
    dispatcher.ended();
  }

  /** Returns whether it is a collective in the queue, rather than a message. */
  boolean isQueued() {
    return queued;
  }

  @Override
  public V await() {
    if (!hasEnded()) {
      dispatcher.helpUntilDone(this);
    }
    if (!outcome.isCompletedExceptionally()) {
      return outcome.resultNow();
    }
    throw switch (outcome.exceptionNow()) {
      case CclException failure -> dispatcher.health().report(failure);
      case RuntimeException other -> other;
      case Error error -> throw error;
      case Throwable checked -> new CclException("a call failed: " + checked, checked);
    };
  }

  /** Returns whether anyone has awaited it, polled it or taken its future. */
  public boolean isWatched() {
    return watched;
  }

  @Override
  public boolean awaitEnd(long nanos) {
    watched = true;
    if (dispatcher.isInStep()) {
      return pollFor(nanos);
    }
    try {
      outcome.get(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      dispatcher.helpUntilDone(this);
    } catch (ExecutionException | TimeoutException e) {
      // Both are told by isDone.
    }
    return isDone();
  }

  private boolean pollFor(long nanos) {
    long start = System.nanoTime();
    Backoff backoff = new Backoff();
    while (!isDone() && System.nanoTime() - start < nanos) {
      if (Thread.currentThread().isInterrupted()) {
        dispatcher.helpUntilDone(this);
      }
      backoff.pause();
    }
    return hasEnded();
  }

  @Override
  public boolean isDone() {
    // What is queued by now differs by rank, so only messages may move.
    while (!queued && !hasEnded() && dispatcher.isInStep() && dispatcher.moveMessagesInStep()) {}
    return hasEnded();
  }

  boolean hasEnded() {
    boolean done = outcome.isDone();
    if (!done && !watched) {
      watched = true;
    }
    return done;
  }

  @Override
  public CompletableFuture<V> toFuture() {
    // A dependant may block, or call the communicator, so it gets a thread of its own.
    return outcome.handleAsync(
        (_, _) -> await(), hasEnded() ? Runnable::run : Thread::startVirtualThread);
  }

  @Override
  public Tally tally() {
    return tally;
  }
}
