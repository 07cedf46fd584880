package io.ccl.internal;

/** Point-to-point messages. */
public interface Messages {
  /** What {@link #tryReceive} returns if it has received nothing. */
  long DECLINED = -1;

  /**
   * A quicker way to run a short blocking send. If it returns false, the caller uses {@link #run}.
   */
  boolean trySend(Buffer<?> data, int destination, long tag);

  /** As {@link #trySend}, for a receive from one rank. Returns the number of elements received. */
  long tryReceive(Buffer<?> room, boolean exact, int source, long tag);

  /**
   * Returns an empty transfer to fill in. One for a blocking call is reused, so the caller must
   * {@link Transfer#recycle} it.
   */
  Transfer newTransfer(boolean blocking);

  /** Runs a blocking transfer to its end. */
  void run(Transfer transfer);

  /** Starts a non-blocking transfer, which is also the result. */
  Pending<Transfer> start(Transfer transfer);

  /** Implements {@link io.ccl.Messaging#allowConcurrentCalls}. */
  void allowConcurrentCalls();
}
