package io.ccl.algorithms.schedule;

/**
 * Steps that run together. All sends start at once; meanwhile the receives happen one after
 * another, in order; when both are complete the local steps run, in order. A send might not
 * complete until the matching receive has. There is at most one send and one receive per peer.
 *
 * <p>Running all transfers at once, and then the receives' reductions in order, gives the same
 * result, so that a round is also a valid NCCL group.
 *
 * @param overwritesSend whether a receive writes what a send reads. Only a receive that reduces
 *     may, and only as the round's sole receive; the send then carries the old values
 */
@SuppressWarnings("ArrayRecordComponent") // The executor's inner loop reads them.
public record Round(Step[] sends, Step[] receives, Step[] locals, boolean overwritesSend) {}
