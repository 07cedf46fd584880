package io.ccl.runtime.control.plane;

import java.util.ArrayDeque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The lock that the failure policy runs under, with a queue of deliveries. The holder runs those
 * before it lets go, so that the policy is never re-entered and threads need no messenger.
 */
public final class Monitor {
  private final ReentrantLock lock = new ReentrantLock();
  private final ArrayDeque<Runnable> deliveries = new ArrayDeque<>();

  public void enter() {
    lock.lock();
  }

  public void exit() {
    try {
      if (lock.getHoldCount() == 1) {
        deliver();
      }
    } finally {
      lock.unlock();
    }
  }

  public Condition newCondition() {
    return lock.newCondition();
  }

  /** Waits for a signal or the end of the time, unless there were deliveries to make instead. */
  @SuppressWarnings("WaitNotInLoop") // The loop is the caller's.
  public void await(Condition changed, long nanos) throws InterruptedException {
    if (deliveries.isEmpty()) {
      changed.awaitNanos(nanos);
    } else {
      deliver();
    }
  }

  void later(Runnable delivery) {
    deliveries.add(delivery);
  }

  void deliver() {
    for (Runnable next = deliveries.poll(); next != null; next = deliveries.poll()) {
      next.run();
    }
  }
}
