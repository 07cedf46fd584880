package io.ccl.spark;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;

/**
 * Unblocks a task when Spark kills it, which by default only sets a flag. A thread polls the flag
 * and aborts the world. If the task still runs a second later, the thread interrupts it, since it
 * may be waiting on another communicator.
 */
final class KillWatch implements AutoCloseable {
  private static final long POLL_MILLIS = 50;
  private static final long MILLIS_BEFORE_INTERRUPT = 1000;

  private final TaskContext task;
  private final Thread taskThread = Thread.currentThread();
  private final CountDownLatch killed = new CountDownLatch(1);
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile Runnable abort = () -> {};

  KillWatch(TaskContext task) {
    this.task = task;
    Thread.ofPlatform().name("ccl-spark-watch").daemon().start(this::watch);
  }

  void onKill(Runnable abortWorld) {
    abort = abortWorld;
  }

  void awaitKill(Duration limit) {
    await(killed, limit.toMillis());
  }

  /** After this returns, the task's thread is never interrupted: it may run another task next. */
  @Override
  public synchronized void close() {
    closed.countDown();
  }

  private void watch() {
    while (!task.isInterrupted()) {
      if (await(closed, POLL_MILLIS)) {
        return;
      }
    }
    try {
      killed.countDown();
      abort.run();
      await(closed, MILLIS_BEFORE_INTERRUPT);
    } catch (Throwable abortFailed) {
      // Swallow it, or Spark would end the executor. The interrupt below also aborts the call.
    }
    synchronized (this) {
      if (closed.getCount() > 0) {
        taskThread.interrupt();
      }
    }
  }

  /** Returns whether the wait ended before its time. */
  private static boolean await(CountDownLatch latch, long millis) {
    try {
      return latch.await(millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return true;
    }
  }
}
