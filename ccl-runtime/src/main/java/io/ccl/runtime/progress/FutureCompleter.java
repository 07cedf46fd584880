package io.ccl.runtime.progress;

import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Completes the futures of a communicator's requests. A future's dependants may block or call the
 * communicator, so each future is completed on a pool thread that does nothing else meanwhile.
 *
 * <p>Handing a task to a pool allocates, which the thread that ends a call must not. So that thread
 * only links the future into a list, and a dispatcher thread hands it on, trying again while the
 * heap is full. These are platform threads, because a virtual thread that is woken on a full heap
 * may never run again.
 */
final class FutureCompleter {
  private static final long AWAIT_MEMORY_NANOS = 50_000_000;
  private static final Executor POOL =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          100,
          TimeUnit.MILLISECONDS,
          new SynchronousQueue<>(),
          Thread.ofPlatform().daemon().name("ccl-future").factory());

  /** A future, and the function that gives its result once its call has ended. */
  static final class Task<R extends @Nullable Object> implements Runnable {
    final CompletableFuture<R> future = new CompletableFuture<>();
    private final Supplier<R> result;
    @Nullable Task<?> next;

    Task(Supplier<R> result) {
      this.result = result;
    }

    void complete() {
      try {
        future.complete(result.get());
      } catch (CancellationException cancelled) {
        future.completeExceptionally(cancelled);
      } catch (Throwable e) {
        future.completeExceptionally(new CompletionException(e));
      }
    }

    @Override
    public void run() {
      while (!future.isDone()) {
        try {
          complete();
        } catch (OutOfMemoryError e) {
          LockSupport.parkNanos(AWAIT_MEMORY_NANOS);
        }
      }
    }
  }

  private final String threadName;

  // Guarded by this. The dispatcher runs while any future is expected.
  private int expected;
  private @Nullable Task<?> first;
  private @Nullable Task<?> last;

  FutureCompleter(String threadName) {
    this.threadName = threadName;
  }

  /** Says that one more task will be passed to {@link #callEnded}. */
  synchronized void expect() {
    if (expected == 0) {
      Thread.ofPlatform().daemon().name(threadName).start(this::dispatch);
    }
    expected++;
  }

  /** Allocates nothing. */
  synchronized void callEnded(Task<?> task) {
    task.next = null;
    if (last == null) {
      first = task;
    } else {
      last.next = task;
    }
    last = task;
    notifyAll();
  }

  private void dispatch() {
    boolean more = true;
    Task<?> task = null;
    while (more || task != null) {
      try {
        if (task == null) {
          synchronized (this) {
            task = take();
            more = --expected > 0;
          }
        }
        POOL.execute(task);
        task = null;
      } catch (OutOfMemoryError | InterruptedException e) {
        LockSupport.parkNanos(AWAIT_MEMORY_NANOS);
      }
    }
  }

  private synchronized Task<?> take() throws InterruptedException {
    while (first == null) {
      wait();
    }
    Task<?> task = first;
    first = task.next;
    last = first == null ? null : last;
    return task;
  }
}
