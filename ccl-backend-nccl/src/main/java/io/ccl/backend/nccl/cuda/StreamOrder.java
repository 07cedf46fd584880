package io.ccl.backend.nccl.cuda;

import java.util.concurrent.CountDownLatch;

/**
 * Ties one call to one of the caller's streams. It is attached to the call's memory, so it passes
 * through the runtime to whichever code does that call's work, and affects no other call.
 */
public final class StreamOrder {
  private final CudaStream stream;
  private final boolean queued;
  private final boolean message;
  private final CountDownLatch enqueued = new CountDownLatch(1);
  private volatile boolean earlierWorkDone;

  private boolean claimed;

  StreamOrder(CudaStream stream, boolean queued, boolean message) {
    this.queued = queued;
    this.message = message;
    this.stream = stream;
  }

  /** Returns the caller's stream. */
  public CudaStream stream() {
    return stream;
  }

  /** Returns whether the call is a message, and so consists of one exchange. */
  public boolean isMessage() {
    return message;
  }

  /** Returns true to the first that asks, which then launches the call. Callers share a lock. */
  public boolean claim() {
    boolean first = !claimed;
    claimed = true;
    return first;
  }

  boolean isQueued() {
    return queued;
  }

  /** Lets the caller return: the whole call has been enqueued, or has ended. */
  public void markEnqueued() {
    enqueued.countDown();
  }

  void awaitEnqueued() throws InterruptedException {
    enqueued.await();
  }

  void awaitEarlierWork() {
    if (!earlierWorkDone) {
      stream.synchronize();
      earlierWorkDone = true;
    }
  }
}
