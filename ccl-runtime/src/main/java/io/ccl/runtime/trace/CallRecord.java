package io.ccl.runtime.trace;

/**
 * One collective call of one rank.
 *
 * @param number from 1, within its communicator
 * @param stamp equal on two ranks if they agree on this call and on all before it
 * @param startNanos by {@link System#nanoTime}
 * @param endNanos likewise, and equal to the start for a call too short to time
 * @param ended whether it has returned without failing
 */
public record CallRecord(
    long number,
    CallSignature signature,
    long stamp,
    long startNanos,
    long endNanos,
    boolean ended) {}
