package io.ccl.runtime.memory;

import org.jspecify.annotations.Nullable;

/** The buffers of one non-blocking call, pinned and reserved until {@link #release}. */
public final class Reservation {
  private final Reservations all;
  // Other threads may read a stale value, but only compare it with themselves.
  private @Nullable Thread runner;

  /** The first of its ranges, which are linked. */
  IntervalTree.@Nullable Node ranges;

  Reservation(Reservations all) {
    this.all = all;
  }

  /** Says that this thread now runs the call, so that its {@code ShardStep} may use the buffers. */
  public void runHere() {
    runner = Thread.currentThread();
  }

  @SuppressWarnings("ReferenceEquality")
  boolean isRunningHere() {
    return runner == Thread.currentThread();
  }

  /** Allocates nothing, so that a call can end while the heap is full. */
  public void release() {
    all.release(this);
  }
}
