package io.ccl;

/** Another rank died, aborted or left. Survivors can go on with {@link Communicator#shrink}. */
public final class PeerFailedException extends CclException {
  private static final long serialVersionUID = 1;

  private final int rank;

  /** Creates an exception that names the failed rank. */
  public PeerFailedException(int rank, String message) {
    super(message);
    this.rank = rank;
  }

  /** Returns the rank that failed first, as numbered in the communicator that threw. */
  public int rank() {
    return rank;
  }
}
