package io.ccl;

/**
 * Is told what happens to a communicator and to its successors, even between calls. Its methods run
 * one at a time, in the order of the events, on a thread that ccl needs for nothing else. What they
 * throw is logged.
 */
public interface CommunicatorListener {
  /** Takes a communicator's first failure. Reconfiguring a healthy communicator is none. */
  default void failed(CclException failure) {}

  /** Takes the result of this rank's {@code reconfigure} or {@code shrink}. */
  default void membershipChanged(MembershipChange change) {}
}
