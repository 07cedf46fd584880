package io.ccl.runtime.progress;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The lock that a thread holds while it uses a communicator's transport. A <em>caller</em> holds it
 * for a blocking collective; a second caller is the program's mistake, and gets an exception. A
 * <em>helper</em> is the progress thread, or a thread that awaits a request; a caller waits for it.
 */
final class ProgressLock {
  private static final long FREE = 0;

  // A caller's thread id, or a helper's negated. A VarHandle would be slower in the interpreter.
  private final AtomicLong holder = new AtomicLong();

  boolean tryTakeAsCaller() {
    return holder.compareAndSet(FREE, me());
  }

  boolean tryTakeAsHelper() {
    return holder.get() == FREE && holder.compareAndSet(FREE, -me());
  }

  void becomeCaller() {
    holder.set(me());
  }

  boolean isMine() {
    return Math.abs(holder.get()) == me();
  }

  boolean isHeldByCaller() {
    return holder.get() > 0;
  }

  void release() {
    holder.setRelease(FREE);
  }

  private static long me() {
    return Thread.currentThread().threadId();
  }
}
