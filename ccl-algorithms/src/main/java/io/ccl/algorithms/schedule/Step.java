package io.ccl.algorithms.schedule;

/**
 * One send, receive or local operation in a schedule. Offsets and counts are in elements, and the
 * count is never 0. A field that the kind's description does not mention is unused.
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
    /**
     * The operator's last step, such as AVG's division, on target. Emitted only for an operator
     * that has one.
     */
    FINISH,
    /** target = the operator's identity. */
    IDENTITY
  }
}
