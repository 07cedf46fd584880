package io.ccl.internal;

/** Point-to-point messages. */
public interface Messages {
  /**
   * Returns an empty transfer to fill in. One for a blocking call is reused, so the caller must
   * {@link Transfer#recycle} it.
   */
  Transfer newTransfer(boolean blocking);

  /** Runs a blocking transfer to its end. */
  void run(Transfer transfer);

  /** Starts a non-blocking transfer, which is also the result. */
  Pending<Transfer> start(Transfer transfer);
}
