package io.ccl.runtime.membership;

import java.util.List;

/**
 * A call that has made no progress for a while.
 *
 * @param inCollective whether it is the latest call of the log, rather than a message
 * @param description for a message, what is waited for, such as {@code receive from rank 2, tag 7}
 * @param peers the ranks waited for directly
 * @param anyOf whether one of the peers would do, so that only the departure of all is final
 * @param quietNanos the time since the last progress
 * @param nanos how much of that time the program spent waiting for the call, which is what the
 *     timeout limits
 * @param awaited whether the program is waiting for it now
 */
public record Stall(
    boolean inCollective,
    String description,
    List<Integer> peers,
    boolean anyOf,
    long quietNanos,
    long nanos,
    boolean awaited) {

  /** Describes a blocking call. */
  public Stall(
      boolean inCollective, String description, List<Integer> peers, boolean anyOf, long nanos) {
    this(inCollective, description, peers, anyOf, nanos, nanos, true);
  }
}
