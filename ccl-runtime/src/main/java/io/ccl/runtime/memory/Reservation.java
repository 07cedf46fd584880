package io.ccl.runtime.memory;

import org.jspecify.annotations.Nullable;

/** One pending call's hold on its buffers. */
public final class Reservation {
  private final Runnable release;
  private volatile @Nullable Thread runner;

  Reservation(Runnable release) {
    this.release = release;
  }

  /** Lets this thread, which runs the call, pass the buffers on, as the call's step may. */
  public void runHere() {
    runner = Thread.currentThread();
  }

  @SuppressWarnings("ReferenceEquality")
  boolean isRunningHere() {
    return runner == Thread.currentThread();
  }

  public void release() {
    release.run();
  }
}
