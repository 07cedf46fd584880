package io.ccl;

import io.ccl.internal.Engine;
import io.ccl.internal.Members;
import java.util.Optional;

/** Tells a program when to {@link Communicator#reconfigure}, and what came of it. */
public final class Membership {
  private final Engine engine;
  private final Members members;

  Membership(Engine engine) {
    this.engine = engine;
    this.members = engine.members();
  }

  /**
   * Returns whether processes wait to join or to leave. It is a collective that costs as much as
   * the all-reduce of one number, and all ranks get the same answer. From its first call on,
   * newcomers can find the job, and SIGTERM means {@link #requestLeave}.
   */
  public PendingChanges pendingChanges() {
    int[] counts = members.pendingChanges();
    return counts[0] + counts[1] == 0
        ? PendingChanges.NONE
        : new PendingChanges(counts[0], counts[1]);
  }

  /**
   * Makes {@link #pendingChanges} say that this rank wishes to leave, on all of its communicators.
   * It needs no peer, and any thread may call it.
   */
  public void requestLeave() {
    members.requestLeave();
  }

  /** Returns whether {@link #requestLeave} or SIGTERM has asked this rank to leave. */
  public boolean isLeaveRequested() {
    return members.isLeaveRequested();
  }

  /**
   * Leaves, and closes the communicator. A rank calls it where the others call {@link
   * Communicator#reconfigure}. They then go on without it, and no call of theirs fails.
   */
  public void leave() {
    try {
      members.leave();
    } finally {
      engine.close();
    }
  }

  /**
   * Returns who joined and who left, if {@link Communicator#reconfigure} or {@link
   * Communicator#shrink} made this communicator, or if this process joined it as a newcomer.
   */
  public Optional<MembershipChange> change() {
    return Optional.ofNullable(members.succeeded()).map(MembershipChange::new);
  }
}
