package io.ccl.runtime.net;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The lock that guards the membership state machine, with a queue of tasks. The holder runs the
 * tasks before it unlocks, so that one event is handled completely before the next begins.
 *
 * <p>A task that runs out of memory or stack stays at the head of the queue, and the next holder
 * runs it again. So every task must be safe to repeat after it was cut short.
 */
public final class ControlLock implements AutoCloseable {
  /** How soon a task that ran out of memory is tried again. */
  static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** An entry of the queue. One that is made in advance can be queued while the heap is full. */
  public static final class Task {
    private final Runnable action;
    private @Nullable Task next;
    private boolean queued;

    public Task(Runnable action) {
      this.action = action;
    }
  }

  private final ReentrantLock lock = new ReentrantLock();
  private final Runnable onOutOfMemory;
  private @Nullable Task head;
  private @Nullable Task tail;

  public ControlLock() {
    this(() -> {});
  }

  /** {@code onOutOfMemory} runs under the lock, and must not allocate. */
  ControlLock(Runnable onOutOfMemory) {
    this.onOutOfMemory = onOutOfMemory;
  }

  /** Locks, for a try-with-resources statement that unlocks. It allocates nothing. */
  public ControlLock hold() {
    lock.lock();
    return this;
  }

  @Override
  public void close() {
    try {
      if (lock.getHoldCount() == 1) {
        deliver();
      }
    } finally {
      lock.unlock();
    }
  }

  public <V> V call(Supplier<V> action) {
    try (var _ = hold()) {
      return action.get();
    }
  }

  public Condition newCondition() {
    return lock.newCondition();
  }

  /** Runs the queued tasks if there are any, and otherwise waits for a signal or the timeout. */
  @SuppressWarnings("WaitNotInLoop") // The loop is the caller's.
  public void await(Condition changed, long nanos) throws InterruptedException {
    if (head == null) {
      changed.awaitNanos(nanos);
    } else if (!deliver()) {
      changed.awaitNanos(Math.min(nanos, RETRY_NANOS));
    }
  }

  /** Reports a failed allocation, so that the {@link HeapReserve} is freed. */
  public void outOfMemory() {
    onOutOfMemory.run();
  }

  /** Queues a task, unless it is queued already. It allocates nothing. */
  public void later(Task task) {
    if (!task.queued) {
      task.queued = true;
      if (tail == null) {
        head = task;
      } else {
        tail.next = task;
      }
      tail = task;
    }
  }

  void later(Runnable action) {
    later(new Task(action));
  }

  /** Runs the queued tasks, and returns false if one has to be tried again. */
  boolean deliver() {
    for (Task task = head; task != null; task = head) {
      boolean again = false;
      try {
        task.action.run();
      } catch (VirtualMachineError e) {
        again = true;
        outOfMemory();
        return false;
      } finally {
        if (!again) {
          head = task.next;
          tail = head == null ? null : tail;
          task.next = null;
          task.queued = false;
        }
      }
    }
    return true;
  }
}
