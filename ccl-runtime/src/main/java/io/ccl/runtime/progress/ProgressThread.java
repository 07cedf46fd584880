package io.ccl.runtime.progress;

import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The thread that works on non-blocking calls while the program computes. It starts on first use.
 *
 * <p>Waking a thread costs several times as much as a small collective, and is wasted on a call
 * that the program awaits at once and so runs itself. So while a program does that, the thread
 * <em>defers</em>: nobody wakes it, and it looks every millisecond for a call that was left alone.
 * Once it finds one, it is woken for every call, until a run of calls is awaited at once again.
 */
final class ProgressThread {
  private static final long TICK_NANOS = 1_000_000;
  private static final long SECOND_LOOK_NANOS = 50_000;
  private static final int MOST_IDLE_TICKS = 100;
  private static final long AT_ONCE_NANOS = 20_000;
  private static final int LONGEST_RUN_NEEDED = 1024;

  private final ProgressEngine engine;
  private final MessageProgress messages;
  private final Lifecycle lifecycle;
  private final String name;
  private volatile @Nullable Thread thread;
  private volatile boolean deferring = true;

  /** Whether the thread will look for work within a tick, without being woken. */
  private volatile boolean ticking;

  // These only predict, so a lost update between threads does no harm.
  private long wokenAtNanos;
  private int awaitedAtOnce;
  private int runNeeded = 2;

  ProgressThread(
      ProgressEngine engine, MessageProgress messages, Lifecycle lifecycle, String name) {
    this.engine = engine;
    this.messages = messages;
    this.lifecycle = lifecycle;
    this.name = name;
  }

  /** Is told that there is work. Returns false if the thread cannot run. */
  boolean onWork() {
    if (deferring && ticking) {
      return true;
    }
    boolean runs = wake();
    wokenAtNanos = System.nanoTime();
    return runs;
  }

  /** Is told that the program awaits a request. */
  void onAwait() {
    if (!deferring && wokenAtNanos != 0) {
      awaitedAtOnce = System.nanoTime() - wokenAtNanos < AT_ONCE_NANOS ? awaitedAtOnce + 1 : 0;
      wokenAtNanos = 0;
      deferring = awaitedAtOnce >= runNeeded;
    }
  }

  /** Makes the thread start on pending calls now, and be woken for later ones. */
  void stopDeferring() {
    if (deferring) {
      awaitedAtOnce = 0;
      // A program that mixes both kinds of call should not pay a tick for each that it overlaps.
      runNeeded = Math.min(2 * runNeeded, LONGEST_RUN_NEEDED);
      deferring = false;
      LockSupport.unpark(thread);
    }
  }

  private boolean wake() {
    Thread running = thread;
    try {
      LockSupport.unpark(running == null ? start() : running);
    } catch (OutOfMemoryError noThread) {
      lifecycle.fail(noThread);
      return false;
    }
    return !lifecycle.isClosed();
  }

  private synchronized @Nullable Thread start() {
    if (thread == null && !lifecycle.isClosed()) {
      Backoff backoff = new Backoff();
      thread = Thread.ofPlatform().daemon().name(name).start(() -> run(backoff));
    }
    return thread;
  }

  /** Runs until the communicator is closed. Whatever goes wrong fails it, and so its requests. */
  private void run(Backoff backoff) {
    int idleTicks = 0;
    while (!lifecycle.isClosed()) {
      try {
        engine.takeInterrupt();
        if (deferring && (idleTicks++ < MOST_IDLE_TICKS || engine.hasBackgroundWork())) {
          tick();
        } else if (ticking) {
          // The next pass checks for work that was added without a wake-up.
          ticking = false;
        } else if (!engine.hasBackgroundWork()) {
          LockSupport.park(this);
          backoff.reset();
          idleTicks = 0;
        } else if (engine.tryWork()) {
          backoff.reset();
        } else {
          backoff.rest();
        }
      } catch (Throwable e) {
        lifecycle.fail(e);
        LockSupport.parkNanos(TICK_NANOS);
      }
    }
    ticking = false;
  }

  @SuppressWarnings("ReferenceEquality")
  private void tick() {
    ticking = true;
    if (engine.hasBackgroundWork()) {
      // The program may be between starting a call and awaiting it.
      Completion<?> first = engine.firstQueued();
      int pumps = messages.pumps();
      boolean hadMessages = messages.hasWork();
      LockSupport.parkNanos(SECOND_LOOK_NANOS);
      boolean leftAlone =
          first != null
              ? first == engine.firstQueued()
              : hadMessages && pumps == messages.pumps() && messages.hasWork();
      if (leftAlone && engine.hasBackgroundWork()) {
        stopDeferring();
        return;
      }
    }
    if (deferring && !lifecycle.isClosed()) {
      LockSupport.parkNanos(TICK_NANOS);
    }
  }

  /** Waits for the thread to end, once the communicator is closed. */
  void join() {
    Thread running;
    synchronized (this) {
      running = thread;
    }
    boolean interrupted = false;
    while (running != null && running.isAlive()) {
      LockSupport.unpark(running);
      try {
        running.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
