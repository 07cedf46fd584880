package io.ccl;

/** What a {@link Communicator#reconfigure} would change now. It is equal on all ranks. */
public final class PendingChanges {
  static final PendingChanges NONE = new PendingChanges(0, 0);

  private final int joining;
  private final int leaving;

  PendingChanges(int joining, int leaving) {
    this.joining = joining;
    this.leaving = leaving;
  }

  /** Returns whether any process waits to join or to leave. */
  public boolean any() {
    return joining + leaving > 0;
  }

  /** Returns how many processes wait to join. It is 0 while the job has its greatest size. */
  public int joining() {
    return joining;
  }

  /** Returns how many ranks have asked to leave. */
  public int leaving() {
    return leaving;
  }

  @Override
  public String toString() {
    return joining + " joining, " + leaving + " leaving";
  }
}
