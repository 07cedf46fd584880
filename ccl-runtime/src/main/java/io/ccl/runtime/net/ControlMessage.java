package io.ccl.runtime.net;

import io.ccl.runtime.trace.CallRecord;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the members of a communicator tell each other. Ranks are numbered within the communicator.
 * Never change a message's contents after sending it: ranks that are threads share the object.
 */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
public sealed interface ControlMessage {
  /** The communicator has failed. It goes to the coordinator, and from there to all. */
  record Failed(FailureCause cause) implements ControlMessage {}

  /** The sender has lost a member. The coordinator ignores it if that member has left. */
  record PeerLost(FailureCause cause) implements ControlMessage {}

  /**
   * A member has closed the communicator. It goes to the coordinator, and from there to all, the
   * member included.
   *
   * @param outcome that of a shrink, if the member knows of one
   */
  record Leave(int rank, LogReport last, @Nullable FailureCause failure, Succession outcome)
      implements ControlMessage {}

  /** A waiting member asks the coordinator to compare the members' calls. */
  record CompareCalls(LogReport own, Reply reply) implements ControlMessage {}

  /** What {@link CompareCalls} asks for, if the calls do not differ. */
  enum Reply {
    NONE,
    STATUS,
    CONFIRMATION
  }

  /** The coordinator asks for a {@link LogReport}. */
  record LogRequest(long from) implements ControlMessage {}

  /**
   * A member's calls from a number on. Its latest call is always included.
   *
   * @param waiting what it is stalled on, other than a collective of this communicator, or empty
   */
  record LogReport(long from, List<CallRecord> calls, String waiting) implements ControlMessage {
    public long latest() {
      return calls.isEmpty() ? 0 : calls.getLast().number();
    }
  }

  /** The reply to {@link Reply#STATUS}: what every member is doing. */
  record GroupStatus(List<RankStatus> statuses) implements ControlMessage {}

  /** Members that are all doing the same, with the number of their latest call. */
  record RankStatus(BitSet ranks, long latest, boolean answering, String activity) {}

  /** The reply to {@link Reply#CONFIRMATION}: all members made the same calls up to this one. */
  record CallsMatch(long call) implements ControlMessage {}

  /** A member's part of an all-gather. It goes to the root, the first rank of the gather. */
  record GatherPart(long gather, byte[] part) implements ControlMessage {}

  /** The next parts of an all-gather's result. */
  record GatherResult(long gather, List<byte[]> parts) implements ControlMessage {}

  /** The sender has timed out in an all-gather, and asks the root to name who is missing. */
  record GatherTimeout(long gather) implements ControlMessage {}

  /**
   * The sender takes the receiver as the leader of a shrink, and will ignore earlier leaders.
   *
   * @param accepted the latest proposal that it accepted, if any
   * @param proposer the leader that made that proposal
   * @param applicants the processes that have applied to it, and that it asks the leader to admit
   */
  record Promise(Succession accepted, int proposer, List<Roster.Entry> applicants)
      implements ControlMessage {}

  /** Probes a member, which answers only if the communicator has failed, shrunk or closed there. */
  record Ping() implements ControlMessage {}

  record Propose(Succession value) implements ControlMessage {}

  record Accept() implements ControlMessage {}

  record Decided(Succession value) implements ControlMessage {}

  /** The leader has too few followers to be sure that no other group goes on. */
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
  record Wait(long communicator, long call, BitSet peers, boolean anyOf, String description) {}

  /** Bytes from one member's transport to another's. The label says which of their transports. */
  record Signal(int from, int to, String label, byte[] bytes) implements ControlMessage {}

  /** The answer to a {@link Blocked} rank that is in a cycle of waits, or waits for one. */
  record Deadlock(String description) implements ControlMessage {}
}
