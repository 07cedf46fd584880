package io.ccl.backend.nccl.cuda;

import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Native calls that one thread makes for another. Unlike a future, it allocates nothing when it
 * completes or waits. So a full heap can neither leave the caller waiting for ever nor let it
 * return while the calls still run.
 */
final class DelegatedCalls implements Runnable {
  private final IntSupplier calls;
  private boolean done;
  private int result;
  private @Nullable Throwable thrown;

  DelegatedCalls(IntSupplier calls) {
    this.calls = calls;
  }

  @Override
  public void run() {
    try {
      result = calls.getAsInt();
    } catch (Throwable e) {
      thrown = e;
    }
    synchronized (this) {
      done = true;
      notifyAll();
    }
  }

  /** Returns the result of the calls, or throws what they threw. An interrupt stays pending. */
  synchronized int await() {
    boolean interrupted = Thread.interrupted();
    while (!done) {
      try {
        wait();
      } catch (InterruptedException | OutOfMemoryError e) {
        // On a full heap, an interrupt arrives as OutOfMemoryError.
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    if (thrown != null) {
      throw NativeLibrary.unchecked(thrown);
    }
    return result;
  }
}
