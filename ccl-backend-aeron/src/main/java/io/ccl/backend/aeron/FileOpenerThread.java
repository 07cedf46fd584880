package io.ccl.backend.aeron;

import java.util.concurrent.locks.LockSupport;
import org.agrona.LangUtil;
import org.jspecify.annotations.Nullable;

/**
 * A thread that runs, for its caller, the steps in which Aeron opens files. An interrupt closes a
 * file that its thread is mapping, and the file may belong to any communicator of the rank, so a
 * program's thread must not take those steps itself. Handing one over allocates nothing.
 */
final class FileOpenerThread {
  private final Thread thread =
      Thread.ofPlatform().daemon().name("ccl-aeron-opener").unstarted(this::serve);
  private volatile @Nullable Runnable step;
  private volatile boolean closed;
  // Published by the writes to the step.
  private @Nullable Thread caller;
  private @Nullable Throwable thrown;

  void start() {
    thread.start();
  }

  /**
   * Returns once the step has run, or throws what it threw. An interrupt stays pending. The caller
   * holds the {@link AeronNode}'s lock.
   */
  void run(Runnable work) {
    Thread current = Thread.currentThread();
    if (current.equals(thread)) {
      work.run();
      return;
    }
    if (closed) {
      throw new IllegalStateException("the Aeron backend is closed");
    }
    caller = current;
    step = work;
    LockSupport.unpark(thread);
    boolean interrupted = false;
    while (step != null) {
      LockSupport.park(this);
      interrupted |= Thread.interrupted();
    }
    if (interrupted) {
      current.interrupt();
    }
    Throwable failure = thrown;
    thrown = null;
    if (failure != null) {
      LangUtil.rethrowUnchecked(failure);
    }
  }

  /** Returns once the thread has ended. The caller holds the {@link AeronNode}'s lock. */
  void close() {
    closed = true;
    LockSupport.unpark(thread);
    Threads.join(thread);
  }

  private void serve() {
    while (!closed) {
      Thread.interrupted();
      Runnable work = step;
      if (work == null) {
        LockSupport.park(this);
        continue;
      }
      try {
        work.run();
      } catch (Throwable e) {
        thrown = e;
      }
      Thread waiting = caller;
      caller = null;
      step = null;
      LockSupport.unpark(waiting);
    }
  }
}
