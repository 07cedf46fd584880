package io.ccl.backend.nccl.cuda;

import java.util.concurrent.CountDownLatch;

/**
 * Ties one call to a stream of the caller's. It travels through the runtime attached to the call's
 * memory, so it reaches whichever code ends up doing the work, and no other call's.
 */
public final class StreamOrder {
  private final CudaStream stream;
  private final CountDownLatch settled = new CountDownLatch(1);
  private volatile boolean earlierWorkDone;

  StreamOrder(CudaStream stream) {
    this.stream = stream;
  }

  /** Returns the caller's stream. */
  public CudaStream stream() {
    return stream;
  }

  /** Lets the caller go on: the whole call is on the stream, or over. */
  public void settle() {
    settled.countDown();
  }

  void awaitSettled() throws InterruptedException {
    settled.await();
  }

  void awaitEarlierWork() {
    if (!earlierWorkDone) {
      stream.synchronize();
      earlierWorkDone = true;
    }
  }
}
