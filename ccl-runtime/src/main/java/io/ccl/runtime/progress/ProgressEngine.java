package io.ccl.runtime.progress;

import io.ccl.internal.CallCounters;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread drives a communicator, and keeps its calls in order. A non-blocking
 * collective is its blocking form in a queue, run by the progress thread or by whoever waits first.
 */
public final class ProgressEngine {
  /** The most non-blocking calls that may be pending. */
  public static final int MAX_PENDING = 65_536;

  private static final long RECHECK_NANOS = 1_000_000;

  private final Lifecycle lifecycle;
  private final MessageProgress background;
  private final String threadName;
  private final ProgressLock turn = new ProgressLock();
  private final Queue<Runnable> queue = new ConcurrentLinkedQueue<>();
  private final AtomicInteger unfinished = new AtomicInteger();
  private final AtomicInteger pending = new AtomicInteger();
  private final AtomicInteger waiters = new AtomicInteger();
  private final CallCounters blockingCounters = new CallCounters();

  /** Shared by the queued collectives, since a wait for one is a wait for those before it. */
  private final WaitClock queueClock = new WaitClock();

  private volatile @Nullable Thread progressThread;
  private volatile boolean stopped;

  // Guarded by the turn.
  private int depth;
  private boolean inCall;
  private @Nullable CallCounters queuedCounters;

  public ProgressEngine(Lifecycle lifecycle, MessageProgress background, String threadName) {
    this.lifecycle = lifecycle;
    this.background = background;
    this.threadName = threadName;
  }

  Lifecycle lifecycle() {
    return lifecycle;
  }

  /** Returns the counters of the last blocking call. */
  public CallCounters blockingCounters() {
    return blockingCounters;
  }

  /** Returns the counters of the call that has the turn. */
  public CallCounters counters() {
    CallCounters counters = queuedCounters;
    return counters == null ? blockingCounters : counters;
  }

  /** Returns whether this thread is running a queued call, whose buffers are reserved for it. */
  public boolean isRunningQueued() {
    return turn.isMine() && queuedCounters != null;
  }

  public boolean isMyTurn() {
    return turn.isMine();
  }

  /** Returns whether another thread is in a blocking call, or awaits an unfinished request. */
  public boolean hasCaller() {
    return turn.isHeldByCaller() || (waiters.get() > 0 && pending.get() > 0);
  }

  /**
   * Returns how much of the time since the last such call the program spent waiting for the
   * collective that this thread runs.
   */
  public long takeWaited(long elapsedNanos) {
    long waited = queueClock.takeWaited(elapsedNanos);
    return turn.isHeldByCaller() ? elapsedNanos : waited;
  }

  /** Returns whether a non-blocking collective is unfinished. */
  public boolean hasQueued() {
    return unfinished.get() > 0;
  }

  /**
   * Returns whether the caller, who has been aborted, left in time: it may be the one that exits.
   */
  public boolean awaitNoCaller(long nanos) {
    Backoff backoff = new Backoff();
    while (turn.isHeldByCaller() || unfinished.get() > 0) {
      if (backoff.rest() > nanos) {
        return false;
      }
    }
    return true;
  }

  /** Marks the span in which the transport is in use, and user code must not call back. */
  public void setInCall(boolean value) {
    inCall = value;
  }

  public boolean isInCall() {
    return inCall;
  }

  /** Takes the turn for a blocking call, once the queued ones have ended. */
  public void enter() {
    if (unfinished.get() != 0 || !turn.tryTakeAsCaller()) {
      enterSlowly(null);
    }
    if (++depth == 1 && queuedCounters == null) {
      blockingCounters.clear();
    }
  }

  /**
   * As {@link #enter}, but waits for another caller, who has been aborted, rather than refusing.
   *
   * @param meanwhile runs again and again while that caller has the turn
   */
  public void enterAfterCaller(Runnable meanwhile) {
    enterSlowly(meanwhile);
    depth++;
  }

  public void exit() {
    if (--depth == 0 && queuedCounters == null) {
      turn.release();
      if (background.hasWork()) {
        wake();
      }
    }
  }

  private void enterSlowly(@Nullable Runnable whileHeld) {
    if (turn.isMine()) {
      refuseCallback();
      if (queuedCounters != null) {
        return;
      }
    } else {
      waitForTurn(whileHeld);
      turn.becomeCaller();
    }
    while (runNext()) {}
  }

  private void waitForTurn(@Nullable Runnable whileHeld) {
    Backoff backoff = new Backoff();
    boolean interrupted = false;
    waiters.incrementAndGet();
    queueClock.beginWait();
    try {
      while (!turn.tryTakeAsHelper()) {
        if (turn.isHeldByCaller()) {
          if (whileHeld == null) {
            lifecycle.checkOpen();
            throw new IllegalStateException(
                "another thread is in a call on this communicator: give each thread its own, from"
                    + " duplicate()");
          }
          whileHeld.run();
        }
        interrupted |= takeInterrupt();
        backoff.pause();
      }
    } finally {
      queueClock.endWait();
      waiters.decrementAndGet();
      restoreInterrupt(interrupted);
    }
  }

  /** Refuses a call that user code makes from within another. */
  public void refuseCallback() {
    if (turn.isMine() && inCall) {
      throw new IllegalStateException("an operator or a compressor must not call its communicator");
    }
  }

  /** Counts a new pending call. If it refuses the call, it runs {@code releaseBuffers} at once. */
  public <V extends @Nullable Object> Completion<V> newCompletion(
      boolean queued, Runnable releaseBuffers) {
    try {
      if (pending.incrementAndGet() > MAX_PENDING) {
        throw new IllegalStateException(
            MAX_PENDING
                + " calls are pending, which is the limit: await some before starting more");
      }
      return new Completion<>(this, queued, queued ? queueClock : new WaitClock(), releaseBuffers);
    } catch (Throwable e) {
      ended();
      releaseBuffers.run();
      throw e;
    }
  }

  void ended() {
    pending.decrementAndGet();
  }

  /** Queues a blocking call. */
  public <V extends @Nullable Object> Completion<V> submit(
      Supplier<V> call, Runnable releaseBuffers) {
    if (turn.isMine()) {
      // Its place among the calls that the program queues meanwhile would differ by rank.
      releaseBuffers.run();
      throw new IllegalStateException(
          "a non-blocking collective cannot start inside a call of the same communicator: use the"
              + " blocking form");
    }
    Completion<V> completion = newCompletion(true, releaseBuffers);
    unfinished.incrementAndGet();
    try {
      queue.add(() -> run(call, completion));
    } catch (Throwable e) {
      unfinished.decrementAndGet();
      lifecycle.fail(e);
      completion.fail(e);
      throw e;
    }
    started(completion);
    return completion;
  }

  /** Makes sure that a call which has just been queued or posted comes to an end. */
  public void started(Completion<?> completion) {
    // With no progress thread, because closing has stopped it, the call fails here.
    if (!wake()) {
      helpUntilDone(completion);
    }
  }

  private <V extends @Nullable Object> void run(Supplier<V> call, Completion<V> completion) {
    CallCounters outer = queuedCounters;
    queuedCounters = completion.counters();
    try {
      V result;
      try {
        result = call.get();
      } finally {
        queuedCounters = outer;
        unfinished.decrementAndGet();
      }
      completion.complete(result);
    } catch (Throwable e) {
      try {
        // Even a refusal is a failure by now, or the next call would meet the peers' for this one.
        if (!lifecycle.isClosed()) {
          lifecycle.fail(e);
        }
      } finally {
        completion.fail(e);
      }
    }
  }

  private boolean runNext() {
    Runnable next = queue.poll();
    if (next != null) {
      next.run();
    }
    return next != null;
  }

  /**
   * Works towards a completion on this thread whenever the turn is free. Even if the heap is full
   * it returns only once the call has ended, since the caller may reuse the buffers then.
   */
  void helpUntilDone(Completion<?> completion) {
    boolean nested = turn.isMine();
    refuseCallback();
    Backoff backoff = null;
    boolean interrupted = false;
    waiters.incrementAndGet();
    completion.clock().beginWait();
    try {
      while (!completion.hasEnded()) {
        try {
          interrupted |= takeInterrupt();
          boolean hasTurn = nested || turn.tryTakeAsHelper();
          boolean moved = hasTurn && help(completion.isQueued(), nested);
          backoff = backoff == null ? new Backoff() : backoff;
          if (moved) {
            backoff.reset();
          } else if (nested && completion.isQueued()) {
            throw new IllegalStateException("a call's step awaits the request of that very call");
          } else if (!hasTurn && completion.isQueued()) {
            completion.sleepUntilEnd(RECHECK_NANOS);
          } else {
            backoff.pause();
          }
        } catch (OutOfMemoryError e) {
          lifecycle.fail(e);
          LockSupport.parkNanos(RECHECK_NANOS);
        }
      }
    } finally {
      completion.clock().endWait();
      waiters.decrementAndGet();
      restoreInterrupt(interrupted);
      if (!queue.isEmpty() || background.hasWork()) {
        wake();
      }
    }
  }

  /** Returns whether this thread is in a step of a call, when no other can work on requests. */
  boolean isInStep() {
    return turn.isMine() && !inCall;
  }

  /** Returns whether any moved. The thread {@link #isInStep}. */
  boolean moveMessagesInStep() {
    return help(false, true);
  }

  private boolean help(boolean withQueue, boolean nested) {
    try {
      return (withQueue && runNext()) || background.pump();
    } finally {
      if (!nested) {
        turn.release();
      }
    }
  }

  // The wait goes on until the abort has taken effect, which a set flag would turn into a spin.
  private boolean takeInterrupt() {
    boolean interrupted = Thread.interrupted();
    if (interrupted) {
      try {
        lifecycle.abortInterrupted();
      } catch (OutOfMemoryError e) {
        lifecycle.fail(e);
      }
    }
    return interrupted;
  }

  private static void restoreInterrupt(boolean interrupted) {
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Has the progress thread look for work, starting it if need be. Returns whether it runs. */
  private boolean wake() {
    Thread thread = progressThread;
    try {
      LockSupport.unpark(thread == null ? startProgressThread() : thread);
    } catch (OutOfMemoryError noThread) {
      lifecycle.fail(noThread);
      return false;
    }
    return !stopped;
  }

  private synchronized @Nullable Thread startProgressThread() {
    if (progressThread == null && !stopped) {
      Backoff backoff = new Backoff();
      progressThread = Thread.ofPlatform().daemon().name(threadName).start(() -> progress(backoff));
    }
    return progressThread;
  }

  /** Runs until {@link #stop}. Whatever goes wrong fails the communicator, and so its requests. */
  private void progress(Backoff backoff) {
    while (!stopped) {
      try {
        takeInterrupt();
        // A waiter moves messages itself, and wakes this thread when it leaves.
        if (queue.isEmpty() && (waiters.get() > 0 || !background.hasWork())) {
          LockSupport.park(this);
          backoff.reset();
        } else if (turn.tryTakeAsHelper() && help(true, false)) {
          backoff.reset();
        } else {
          backoff.rest();
        }
      } catch (Throwable e) {
        lifecycle.fail(e);
        LockSupport.parkNanos(RECHECK_NANOS);
      }
    }
  }

  /** Ends the progress thread. The caller has the turn. */
  public void stop() {
    Thread thread;
    synchronized (this) {
      stopped = true;
      thread = progressThread;
    }
    boolean interrupted = false;
    while (thread != null && thread.isAlive()) {
      LockSupport.unpark(thread);
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    restoreInterrupt(interrupted);
    // A call that raced with closing fails as closed: here, or in started() if it comes later.
    while (runNext()) {}
    background.pump();
  }
}
