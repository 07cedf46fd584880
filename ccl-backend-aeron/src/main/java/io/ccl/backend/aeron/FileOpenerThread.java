package io.ccl.backend.aeron;

import java.util.concurrent.locks.LockSupport;
import org.agrona.LangUtil;
import org.jspecify.annotations.Nullable;

/**
 * A thread that runs the steps in which Aeron opens files, while the caller waits.
 *
 * <p>Application threads must not run those steps. An interrupt closes the file that a thread is
 * mapping, and that file may belong to any communicator of the rank. Handing a step to this thread
 * allocates nothing.
 */
final class FileOpenerThread {
  private final Thread thread =
      Thread.ofPlatform().daemon().name("ccl-aeron-opener").unstarted(this::serve);
  private volatile @Nullable Runnable step;
  private volatile boolean closed;
  // Not volatile: the volatile writes to step publish them.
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
