package io.ccl.runtime.progress;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The lock that a thread holds while it uses a communicator's transport. A <em>caller</em> holds it
 * for a blocking collective; a second caller is the program's mistake, and gets an exception. A
 * <em>helper</em> is the progress thread, or a thread that awaits a request; a caller waits for it.
 */
final class ProgressLock {
  private static final long FREE = 0;
  private static final VarHandle HOLDER;

  static {
    try {
      HOLDER = MethodHandles.lookup().findVarHandle(ProgressLock.class, "holder", long.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  // A caller's thread id, or a helper's negated.
  private volatile long holder;

  boolean tryTakeAsCaller() {
    return HOLDER.compareAndSet(this, FREE, me());
  }

  boolean tryTakeAsHelper() {
    return holder == FREE && HOLDER.compareAndSet(this, FREE, -me());
  }

  void becomeCaller() {
    holder = me();
  }

  boolean isMine() {
    return Math.abs(holder) == me();
  }

  boolean isHeldByCaller() {
    return holder > 0;
  }

  void release() {
    HOLDER.setRelease(this, FREE);
  }

  private static long me() {
    return Thread.currentThread().threadId();
  }
}
