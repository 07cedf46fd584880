package io.ccl.algorithms.schedule;

/**
 * One rank's part in one tile of a collective.
 *
 * @param scratchCount the elements of {@link Area#SCRATCH} that it uses
 */
@SuppressWarnings("ArrayRecordComponent") // The executor's inner loop reads them.
public record Schedule(Round[] rounds, long scratchCount) {}
