package io.ccl.runtime.control;

import java.util.List;

/**
 * A wait that has made no progress for a while.
 *
 * @param inCollective whether it is in the latest call of the log, rather than for a message
 * @param description for a message, what is waited for, such as {@code receive from rank 2, tag 7}
 * @param peers the ranks waited for directly
 * @param anyOf whether one of the peers would do, so that only the departure of all is final
 * @param nanos the time since the last progress
 */
public record Stall(
    boolean inCollective, String description, List<Integer> peers, boolean anyOf, long nanos) {}
