package io.ccl.spark;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;

/**
 * Ends a task's waits when Spark kills it, which by default only sets a flag. It aborts the world,
 * and interrupts a task that still goes on, since it may wait on another communicator.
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

  /** No interrupt comes after this, when the thread may belong to another task. */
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
      // The interrupt aborts too. Spark ends an executor on any uncaught exception.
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
