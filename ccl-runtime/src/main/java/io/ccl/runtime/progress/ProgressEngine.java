package io.ccl.runtime.progress;

import io.ccl.internal.CallCounters;
import io.ccl.internal.Operation;
import io.ccl.runtime.memory.Reservation;
import io.ccl.spi.Settings;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread runs a communicator's calls, and keeps them in order. A blocking call runs
 * on its caller's thread. A non-blocking collective waits in a queue, and is run by the progress
 * thread or by the first thread that awaits it. Whichever thread runs a call holds the {@link
 * ProgressLock}.
 */
public final class ProgressEngine {
  /** The most non-blocking calls that may be pending. */
  public static final int MAX_PENDING = 65_536;

  /** Runs an operation on this thread, as a blocking call. */
  public interface Executor {
    <R extends @Nullable Object> R run(Operation<R> operation);
  }

  private static final long RECHECK_NANOS = 1_000_000;

  private final Lifecycle lifecycle;
  private final MessageProgress messages;
  private final Executor executor;
  private final Settings settings;
  private final ProgressThread thread;
  private final ProgressLock lock = new ProgressLock();
  private final Queue<Completion<?>> queue = new ConcurrentLinkedQueue<>();
  // Non-blocking collectives that have not ended; and the same with messages included.
  private final AtomicInteger unfinished = new AtomicInteger();
  private final AtomicInteger pending = new AtomicInteger();
  // Threads that wait for a request or for the lock.
  private final AtomicInteger waiters = new AtomicInteger();
  // Those of the waiters that wait for a collective. It counts only with concurrent messages.
  private final AtomicInteger exclusiveWaiters = new AtomicInteger();
  private volatile boolean concurrentMessages;
  private final CallCounters blockingCounters = new CallCounters();

  /** Shared by the queued collectives, since a wait for one is a wait for those before it. */
  private final WaitClock queueClock = new WaitClock();

  private final WaitClock alwaysWaiting = new WaitClock();
  private @Nullable FutureCompleter futures;

  // Guarded by the lock. The depth counts calls that are nested through a ShardStep.
  private int depth;
  private boolean inCall;
  private @Nullable CallCounters queuedCounters;

  public ProgressEngine(
      Lifecycle lifecycle,
      MessageProgress messages,
      Executor executor,
      Settings settings,
      int rank) {
    this.settings = settings;
    this.executor = executor;
    alwaysWaiting.beginWait();
    this.lifecycle = lifecycle;
    this.messages = messages;
    this.thread =
        new ProgressThread(this, messages, lifecycle, settings.threadName("ccl-progress-" + rank));
  }

  synchronized FutureCompleter futures() {
    if (futures == null) {
      futures = new FutureCompleter(settings.threadName("ccl-future-dispatcher"));
    }
    return futures;
  }

  ProgressThread thread() {
    return thread;
  }

  Lifecycle lifecycle() {
    return lifecycle;
  }

  /** Returns the counters of the last blocking call. */
  public CallCounters blockingCounters() {
    return blockingCounters;
  }

  /** Returns the counters of the call that is running. */
  public CallCounters counters() {
    CallCounters counters = queuedCounters;
    return counters == null ? blockingCounters : counters;
  }

  /** Returns whether this thread is running a queued call, whose buffers are reserved for it. */
  public boolean isRunningQueued() {
    return lock.isMine() && queuedCounters != null;
  }

  public boolean holdsLock() {
    return lock.isMine();
  }

  /** Lets several threads wait for messages, none of which {@link #hasCaller} then counts. */
  public void allowConcurrentMessages() {
    concurrentMessages = true;
  }

  public boolean allowsConcurrentMessages() {
    return concurrentMessages;
  }

  /** Returns whether another thread is in a blocking call, or awaits an unfinished request. */
  public boolean hasCaller() {
    return lock.isHeldByCaller() || (hasExclusiveWaiter() && pending.get() > 0);
  }

  private boolean hasExclusiveWaiter() {
    return concurrentMessages ? exclusiveWaiters.get() > 0 : waiters.get() > 0;
  }

  /**
   * Returns how much of the last {@code elapsedNanos} the program spent waiting for the collective
   * that this thread runs. Each stretch of waiting is returned once.
   */
  public long takeWaited(long elapsedNanos) {
    long waited = queueClock.takeWaited(elapsedNanos);
    return lock.isHeldByCaller() ? elapsedNanos : waited;
  }

  /** Returns the clock that says when the program waits for the call that this thread runs. */
  public WaitClock clockOfRunningCall() {
    return queuedCounters == null ? alwaysWaiting : queueClock;
  }

  /** Returns whether a non-blocking collective is unfinished. */
  public boolean hasQueued() {
    return unfinished.get() > 0;
  }

  /**
   * Waits for aborted calls to return. Returns false on timeout, as when the thread that made the
   * call is itself in {@code System.exit}.
   */
  public boolean awaitNoCaller(long nanos) {
    Backoff backoff = new Backoff();
    while (lock.isHeldByCaller() || unfinished.get() > 0) {
      if (backoff.rest() > nanos) {
        return false;
      }
    }
    return true;
  }

  /** Marks the time in which a collective uses the transport, when no other call may start. */
  public void setInCall(boolean value) {
    inCall = value;
  }

  public boolean isInCall() {
    return inCall;
  }

  /** Takes the lock for a blocking call, once the queued ones have ended. */
  public void enter() {
    if (unfinished.get() != 0 || !lock.tryTakeAsCaller()) {
      enterSlowly(null);
    }
    if (++depth == 1 && queuedCounters == null) {
      blockingCounters.clear();
    }
  }

  /**
   * As {@link #enter}, but if another thread is in a call, waits for it rather than throwing.
   *
   * @param meanwhile runs repeatedly while that thread holds the lock, and may abort its call
   */
  public void enterAfterCaller(Runnable meanwhile) {
    enterSlowly(meanwhile);
    depth++;
  }

  public void exit() {
    if (--depth == 0 && queuedCounters == null) {
      lock.release();
      handOverMessages();
    }
  }

  /** Leaves the unfinished messages to the progress thread. This thread has released the lock. */
  public void handOverMessages() {
    if (messages.hasWork()) {
      thread.onWork();
    }
  }

  /** Takes the lock to start or move messages, if it is free. */
  public boolean tryLockAsHelper() {
    return lock.tryTakeAsHelper();
  }

  public void unlockAsHelper() {
    lock.release();
  }

  private void enterSlowly(@Nullable Runnable whileHeld) {
    if (lock.isMine()) {
      refuseCallback();
      if (queuedCounters != null) {
        return;
      }
    } else {
      waitForLock(whileHeld);
      lock.becomeCaller();
    }
    while (runNext()) {}
  }

  private void waitForLock(@Nullable Runnable whileHeld) {
    Backoff backoff = new Backoff();
    boolean interrupted = false;
    waiters.incrementAndGet();
    queueClock.beginWait();
    try {
      while (!lock.tryTakeAsHelper()) {
        if (lock.isHeldByCaller()) {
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

  /** Throws if this thread is inside any call, even in a {@code ShardStep}. */
  public void refuseInsideCall(String method) {
    if (lock.isMine()) {
      throw new IllegalStateException(method + " cannot be called from inside a call: use abort");
    }
  }

  /** Throws if this thread is inside a collective, in a user's operator or compressor. */
  public void refuseCallback() {
    if (lock.isMine() && inCall) {
      throw new IllegalStateException(
          "an operator or a compressor must not call its communicator, nor may the function given"
              + " to prepare, which records calls on its own argument");
    }
  }

  /** Returns the completion of a message. */
  public <V extends @Nullable Object> Completion<V> newMessageCompletion() {
    return new Completion<>(this, null, new WaitClock());
  }

  /** Counts a non-blocking call until it ends, or throws if too many are pending. */
  public void addPending(Completion<?> completion, Reservation reservation) {
    if (pending.incrementAndGet() > MAX_PENDING) {
      removePending();
      throw new IllegalStateException(
          MAX_PENDING + " calls are pending, which is the limit: await some before starting more");
    }
    completion.releaseAtEnd(reservation);
  }

  void removePending() {
    pending.decrementAndGet();
  }

  /** Queues a non-blocking collective. If this throws, the caller releases the reservation. */
  public <V extends @Nullable Object> Completion<V> submit(
      Operation<V> operation, Reservation reservation) {
    if (lock.isMine()) {
      // The program may be queueing calls on another thread, so ranks would order them differently.
      throw new IllegalStateException(
          "a non-blocking collective cannot start inside a call of the same communicator: use the"
              + " blocking form");
    }
    Completion<V> completion = new Completion<>(this, operation, queueClock);
    addPending(completion, reservation);
    unfinished.incrementAndGet();
    try {
      queue.add(completion);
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
    // If close() has stopped the progress thread, this thread runs the call, which then fails.
    if (!thread.onWork()) {
      helpUntilDone(completion, null);
    }
  }

  private <V extends @Nullable Object> void run(Completion<V> completion) {
    CallCounters outer = queuedCounters;
    queuedCounters = completion.counters();
    try {
      V result;
      try {
        result = executor.run(completion.beginHere());
      } finally {
        queuedCounters = outer;
        unfinished.decrementAndGet();
      }
      completion.complete(result);
    } catch (Throwable e) {
      try {
        // Even a bad argument fails the communicator now. The program believes that the call was
        // made, so its next call would be matched with this one on the other ranks.
        if (lifecycle.isOpen()) {
          lifecycle.fail(e);
        }
      } finally {
        completion.fail(e);
      }
    }
  }

  private boolean runNext() {
    Completion<?> next = queue.poll();
    if (next != null) {
      run(next);
    }
    return next != null;
  }

  /**
   * Waits for a call, running queued calls and moving messages whenever the lock is free. Even if
   * the heap is full it returns only once the call has ended, since the caller may reuse the
   * buffers then.
   */
  void helpUntilDone(Completion<?> completion, @Nullable Backoff reusable) {
    boolean nested = lock.isMine();
    refuseCallback();
    Backoff backoff = reusable;
    boolean interrupted = false;
    boolean counted = beginWait(completion.isQueued());
    completion.clock().beginWait();
    try {
      while (!completion.hasEnded()) {
        try {
          interrupted |= takeInterrupt();
          boolean locked = nested || lock.tryTakeAsHelper();
          boolean moved = locked && help(completion.isQueued(), nested);
          if (completion.hasEnded()) {
            break;
          }
          backoff = backoff == null ? lifecycle.newCountedBackoff() : backoff;
          if (moved) {
            backoff.reset();
          } else if (nested && completion.isQueued()) {
            throw new IllegalStateException("a call's step awaits the request of that very call");
          } else if (!locked && completion.isQueued()) {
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
      restoreInterrupt(interrupted);
      endWait(counted);
    }
  }

  /** Counts this thread as a waiter, and returns the argument for {@link #endWait}. */
  boolean beginWait(boolean forCollective) {
    waiters.incrementAndGet();
    boolean exclusive = forCollective && concurrentMessages;
    if (exclusive) {
      exclusiveWaiters.incrementAndGet();
    }
    return exclusive;
  }

  /** Leaves what is unfinished to the progress thread. */
  void endWait(boolean exclusive) {
    if (exclusive) {
      exclusiveWaiters.decrementAndGet();
    }
    waiters.decrementAndGet();
    if (!queue.isEmpty() || messages.hasWork()) {
      thread.onWork();
    }
  }

  /** Moves messages if the lock is free or this thread's, and returns whether any moved. */
  boolean tryMoveMessages() {
    boolean nested = lock.isMine();
    return (nested || lock.tryTakeAsHelper()) && help(false, nested);
  }

  /** As {@link #helpUntilDone}, counting the message as pending so that {@code close} aborts it. */
  void helpBlockingMessage(Completion<?> completion, Backoff backoff) {
    pending.incrementAndGet();
    try {
      helpUntilDone(completion, backoff);
    } finally {
      removePending();
    }
  }

  /**
   * Returns whether this thread is in a {@code ShardStep}, and so keeps the lock from all others.
   */
  boolean isInStep() {
    return lock.isMine() && !inCall;
  }

  private boolean help(boolean withQueue, boolean nested) {
    try {
      return (withQueue && runNext()) || messages.pump();
    } finally {
      if (!nested) {
        lock.release();
      }
    }
  }

  // Clears the flag, because parking returns at once while it is set and the wait must go on.
  boolean takeInterrupt() {
    boolean interrupted = Thread.interrupted();
    if (interrupted) {
      abortInterrupted();
    }
    return interrupted;
  }

  void abortInterrupted() {
    try {
      lifecycle.abortInterrupted();
    } catch (OutOfMemoryError e) {
      lifecycle.fail(e);
    }
  }

  private static void restoreInterrupt(boolean interrupted) {
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** A waiting thread moves messages itself, and hands them over when it stops waiting. */
  boolean hasBackgroundWork() {
    return !queue.isEmpty() || (waiters.get() == 0 && messages.hasWork());
  }

  @Nullable Completion<?> firstQueued() {
    return queue.peek();
  }

  /** Runs a queued call or moves messages, if the lock is free, and returns whether it did. */
  boolean tryWork() {
    return lock.tryTakeAsHelper() && help(true, false);
  }

  /** Waits for the progress thread to end. The caller holds the lock, and has marked the close. */
  public void stop() {
    thread.join();
    // A call that raced with closing fails as closed: here, or in started() if it comes later.
    while (runNext()) {}
    messages.pump();
  }
}
