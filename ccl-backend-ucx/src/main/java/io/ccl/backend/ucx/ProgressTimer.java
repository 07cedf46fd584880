package io.ccl.backend.ucx;

import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * The thread that makes progress on workers that the rank is not using. UCX has none of its own,
 * and a peer cannot connect, or finish closing, unless this side answers.
 */
final class ProgressTimer {
  private static final long IDLE_NANOS = 10_000_000;
  private static final long BUSY_NANOS = 100_000;

  /** One event is usually followed by more, as in a connection's handshake. */
  private static final int BUSY_TICKS = 30;

  // An array of workers that is replaced on change, so that a tick allocates nothing.
  private volatile Worker[] workers = {};
  private final Thread thread;
  private volatile boolean closed;

  ProgressTimer(String threadName) {
    thread = Thread.ofPlatform().daemon().name(threadName).unstarted(this::run);
    thread.start();
  }

  synchronized void add(Worker worker) {
    workers = Stream.concat(Stream.of(workers), Stream.of(worker)).toArray(Worker[]::new);
  }

  synchronized void remove(Worker worker) {
    workers = Stream.of(workers).filter(each -> !each.equals(worker)).toArray(Worker[]::new);
  }

  /** Returns the workers that are left, once the thread has ended. */
  List<Worker> close() {
    closed = true;
    while (thread.isAlive()) {
      LockSupport.unpark(thread);
      LockSupport.parkNanos(BUSY_NANOS);
    }
    return List.of(workers);
  }

  private void run() {
    int busyTicks = 0;
    while (!closed) {
      try {
        // An interrupt from outside would make every park return at once.
        Thread.interrupted();
        LockSupport.parkNanos(busyTicks > 0 ? BUSY_NANOS : IDLE_NANOS);
        busyTicks = Math.max(0, busyTicks - 1);
        for (Worker worker : workers) {
          while (!closed && worker.progressIfNeglected()) {
            busyTicks = BUSY_TICKS;
          }
        }
      } catch (OutOfMemoryError e) {
        // A first call allocates while it links. The next tick tries again.
        busyTicks = 0;
      }
    }
  }
}
