package io.ccl.algorithms.schedule;

/**
 * One move in a schedule. Offsets and counts are in elements, and the count is never 0. Fields that
 * a kind does not mention mean nothing.
 */
public record Step(
    Kind kind,
    int peer,
    Area target,
    long targetOffset,
    Area source,
    long sourceOffset,
    Area other,
    long otherOffset,
    long count,
    int operands) {

  /** What a step does. Below, + is the operator's combiner. */
  public enum Kind {
    /** Sends source to peer. */
    SEND,
    /** target = what peer sent. */
    RECEIVE,
    /** target = source + what peer sent. */
    RECEIVE_REDUCE_RIGHT,
    /** target = what peer sent + source. */
    RECEIVE_REDUCE_LEFT,
    /** target = source. */
    COPY,
    /** target = source + other. */
    REDUCE,
    /** {@code RankDevice.fold} of the operands that start at source, the last step included. */
    FOLD,
    /** The operator's last step, such as AVG's division, on target. Only if it has one. */
    FINISH,
    /** target = the operator's identity. */
    IDENTITY
  }
}
