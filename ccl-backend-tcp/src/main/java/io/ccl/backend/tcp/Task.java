package io.ccl.backend.tcp;

import java.io.IOException;
import java.util.function.BooleanSupplier;

/** Work that the {@link ConnectionManager}'s thread does in steps, none of which blocks. */
interface Task {
  /** Goes as far as it can, and returns whether the task is over, successfully or not. */
  boolean step(long nowNanos) throws IOException;

  /**
   * Handles what {@link #step} threw, and returns whether the task is over. Only an {@link
   * IOException} can have been caused by a peer. By default a full heap is waited out.
   */
  default boolean failed(Throwable failure, long nowNanos) {
    Sockets.debug("a background task failed", failure);
    return !(failure instanceof OutOfMemoryError);
  }

  /** Returns whether it waits for something that the selector does not report. */
  default boolean polls() {
    return false;
  }

  /** Returns whether this is an incoming connection that has not authenticated itself yet. */
  default boolean isUnauthenticated() {
    return false;
  }

  /** Closes the sockets that it still has. */
  default void disconnect() {}

  /** Returns a task that is polled until the work returns true. */
  static Task until(BooleanSupplier work) {
    return new Task() {
      @Override
      public boolean step(long nowNanos) {
        return work.getAsBoolean();
      }

      @Override
      public boolean polls() {
        return true;
      }
    };
  }
}
