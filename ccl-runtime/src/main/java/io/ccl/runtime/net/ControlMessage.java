package io.ccl.runtime.net;

import io.ccl.runtime.trace.CallRecord;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the members of a communicator tell each other. Ranks are numbered within the communicator.
 * Nothing that a note holds is changed once it is sent, because threads share it.
 */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
public sealed interface ControlMessage {
  /** The communicator has failed: to the coordinator, and from there to all. */
  record Failed(FailureCause cause) implements ControlMessage {}

  /** A member has lost another, which is a failure unless the coordinator has had its goodbye. */
  record PeerLost(FailureCause cause) implements ControlMessage {}

  /**
   * A member has left: to the coordinator, and from there to all, the member included.
   *
   * @param survivors the outcome of a shrink that the member knows of, or else empty
   */
  record Leave(int rank, LogReport last, @Nullable FailureCause failure, BitSet survivors)
      implements ControlMessage {}

  /** A waiting member asks the coordinator to compare the members' calls. */
  record CompareCalls(LogReport own, Reply reply) implements ControlMessage {}

  /** What an {@link CompareCalls} wants back, besides a failure if the calls differ. */
  enum Reply {
    NONE,
    STATUS,
    CONFIRMATION
  }

  /** The coordinator asks for a {@link LogReport}. */
  record LogRequest(long from) implements ControlMessage {}

  /**
   * A member's calls from a number on, and in any case its latest.
   *
   * @param waiting what it is stalled on, other than a collective of this communicator, or empty
   */
  record LogReport(long from, List<CallRecord> calls, String waiting) implements ControlMessage {
    public long latest() {
      return calls.isEmpty() ? 0 : calls.getLast().number();
    }
  }

  /** Where all members stand. */
  record GroupStatus(List<RankStatus> statuses) implements ControlMessage {}

  /** Members that stand alike, and in words what they are doing. */
  record RankStatus(BitSet ranks, long latest, boolean answering, String activity) {}

  /** All members agree up to this call. */
  record CallsMatch(long call) implements ControlMessage {}

  /** A member's part of an all-gather, for the first rank of its list. */
  record GatherPart(long gather, byte[] part) implements ControlMessage {}

  /** The next parts of an all-gather's result. */
  record GatherResult(long gather, List<byte[]> parts) implements ControlMessage {}

  /** A member's time for an all-gather is up, and only the collector knows who is missing. */
  record GatherTimeout(long gather) implements ControlMessage {}

  /**
   * A survivor follows the receiver as the leader of a shrink, and no earlier leader.
   *
   * @param accepted the latest proposal that it accepted, or else empty
   * @param proposer the leader who made that proposal
   */
  record Promise(BitSet accepted, int proposer) implements ControlMessage {}

  /** Asks after a member that is awaited, which answers only if it has failed or moved on. */
  record Ping() implements ControlMessage {}

  record Propose(BitSet survivors) implements ControlMessage {}

  record Accept() implements ControlMessage {}

  record Decided(BitSet survivors) implements ControlMessage {}

  /** The leader's followers are too few to be sure that no others go on. */
  record NoQuorum(String explanation) implements ControlMessage {}

  /**
   * What a rank has long been waiting for, in all of its communicators. It is about the whole job,
   * and numbers ranks as the job does.
   *
   * @param latestCalls the number of its latest collective, by the id of each open communicator
   */
  record Blocked(List<Wait> waits, Map<Long, Long> latestCalls) implements ControlMessage {}

  /**
   * One wait of a {@link Blocked} rank.
   *
   * @param call the number of a collective, or 0 for a message
   * @param peers for a message, the ranks that it waits for
   * @param anyOf whether one of the peers would do
   */
  record Wait(long communicator, long call, BitSet peers, boolean anyOf, String words) {}

  /** The answer to a {@link Blocked} rank that is in a cycle of waits, or waits for one. */
  record Deadlock(String account) implements ControlMessage {}
}
