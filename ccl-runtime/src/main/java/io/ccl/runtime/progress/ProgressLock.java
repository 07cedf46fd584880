package io.ccl.runtime.progress;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The right to drive a communicator's transport. A <em>caller</em> holds it for a blocking
 * collective. A <em>helper</em>, which is the progress thread or one that awaits a request, holds
 * it on behalf of others, so that a caller who finds it taken waits rather than being refused.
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
