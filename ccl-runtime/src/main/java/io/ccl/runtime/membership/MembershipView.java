package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.MismatchException;
import io.ccl.internal.Totals;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlMessage.Failed;
import io.ccl.runtime.net.ControlMessage.Leave;
import io.ccl.runtime.net.ControlMessage.LogReport;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.FailureCause.Kind;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.Succession;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.TraceSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Who is still in a communicator, and whether it has failed.
 *
 * <p>One member is the coordinator: at first rank 0. It watches all the others, and they watch it.
 * Failures and {@link Leave} messages go to it, and it relays them to all, so that all learn them
 * in one order and name the same first cause. It serves until its job closes, even after it has
 * left the communicator. Then the lowest member that has not left takes over, and the members
 * resend what was not relayed.
 */
final class MembershipView {
  /** A leaving member sends its last few calls, in case the others later find a mismatch. */
  private static final int CALLS_IN_LEAVE = 4;

  final RankJob job;
  final long id;
  final int rank;
  final int size;

  /**
   * How many members count toward a quorum. The others are newcomers, which get their vote only in
   * the next membership, once they have shown that they are alive.
   */
  final int voters;

  /** Whether it is the first world or one of its successors, which alone can admit newcomers. */
  final boolean isWorld;

  final CallLog log;
  final CallNames names;
  final TraceSource trace;

  /** Whether a {@code reconfigure} is about to abort it, which then is no failure to report. */
  boolean isReconfiguring;

  // What the program can set or watch. A successor takes over all but the listener.
  Totals totals = new Totals();
  long timeoutNanos;
  @Nullable Consumer<CclException> failureListener;

  private final int[] jobRanks;
  private final @Nullable Map<Integer, Integer> ranksByJobRank;
  private final BitSet left = new BitSet();
  private int coordinator;

  /** Leave messages of members that learned before this rank that it is now the coordinator. */
  private final List<Leave> unrelayed = new ArrayList<>();

  private @Nullable Leave earliestLeave;
  private @Nullable LogReport lastReport;
  private Succession outcome = Succession.NONE;
  private @Nullable FailureCause cause;

  /** Whether the others will learn of the failure with no more help from this rank. */
  private boolean failureIsKnown;

  private volatile @Nullable CclException failure;

  // Steps that ran out of memory, which the retry task repeats.
  private final ControlLock.Task retry = new ControlLock.Task(this::finishSteps);
  private @Nullable Throwable unrecorded;
  private boolean unannounced;

  /** Whether a change of coordinator ran out of memory, so that {@link #lost} must repeat it. */
  private boolean handoverUnfinished;

  MembershipView(
      RankJob job,
      long id,
      int[] jobRanks,
      int rank,
      int voters,
      boolean isWorld,
      CallNames names) {
    this.voters = voters;
    this.isWorld = isWorld;
    this.timeoutNanos = job.policy.timeoutNanos();
    this.names = names;
    this.job = job;
    this.id = id;
    this.jobRanks = jobRanks;
    this.rank = rank;
    this.size = jobRanks.length;
    this.log = new CallLog(id);
    long jobId = job.directory.jobId();
    Roster.Entry own = job.directory.entry(job.rank);
    this.trace = new TraceSource(jobId, id, job.rank, rank, size, own.hostName(), own.pid(), log);
    if (id == jobId) {
      ranksByJobRank = null;
    } else {
      ranksByJobRank = HashMap.newHashMap(size);
      for (int each = 0; each < size; each++) {
        ranksByJobRank.put(jobRanks[each], each);
      }
    }
  }

  int jobRank(int member) {
    return jobRanks[member];
  }

  /** Returns -1 for a rank of the job that is not a member. */
  int rankOf(int jobRank) {
    if (ranksByJobRank == null) {
      return jobRank < size ? jobRank : -1;
    }
    return ranksByJobRank.getOrDefault(jobRank, -1);
  }

  List<Integer> jobRanks() {
    return Arrays.stream(jobRanks).boxed().toList();
  }

  List<Roster.Member> members() {
    return jobRanks().stream()
        .map(each -> new Roster.Member(each, job.directory.entry(each)))
        .toList();
  }

  /** Returns text such as {@code rank 2 (host node7, pid 4711)}. */
  String name(int member) {
    int jobRank = jobRanks[member];
    return ("rank " + member + " (" + (jobRank == member ? "" : "job rank " + jobRank + ", "))
        + (job.directory.entry(jobRank).whereabouts() + ")");
  }

  int coordinator() {
    return coordinator;
  }

  boolean hasLeft(int member) {
    return left.get(member);
  }

  boolean isLeaving() {
    return lastReport != null;
  }

  @Nullable PeerLoss loss(int member) {
    return job.loss(jobRanks[member]);
  }

  boolean isGone(int member) {
    return left.get(member) || loss(member) != null;
  }

  /** Returns the message of the member that left after the fewest calls. */
  @Nullable Leave earliestLeave() {
    return earliestLeave;
  }

  @Nullable CclException failure() {
    return failure;
  }

  boolean hasFailed() {
    return cause != null;
  }

  /** Returns what a shrink has decided, if it has. */
  Succession outcome() {
    return outcome;
  }

  void decide(Succession decided) {
    outcome = outcome.isNone() ? decided : outcome;
  }

  void send(int member, ControlMessage message) {
    job.controlPlane.send(jobRanks[member], id, message);
  }

  void watch(int member) {
    job.controlPlane.watch(jobRanks[member]);
  }

  void interrupted(InterruptedException interrupt) {
    abort(new CclException("rank " + rank + " was interrupted", interrupt), "was interrupted");
  }

  /** Returns a failure that blames a member. The text follows the member's name. */
  FailureCause blame(int member, String what) {
    return FailureCause.blaming(Kind.PEER, member, name(member) + " " + what);
  }

  /** Returns this rank's calls from a number on. The latest call is always included. */
  LogReport report(long from, String waiting) {
    return new LogReport(from, log.since(Math.min(from, log.latest())), waiting);
  }

  /** Fails with this rank as the culprit, unless it has left. */
  void abort(CclException own, String what) {
    if (!isLeaving()) {
      fail(blame(rank, Decoder.printable(what)), own);
    }
  }

  /**
   * Fails with what a call of this rank threw, and returns the first failure. It cannot itself
   * fail: if the heap is full, calls get a preallocated exception, and the peers are told later.
   */
  CclException failOwn(Throwable thrown) {
    if (thrown instanceof OutOfMemoryError) {
      job.controlPlane.lock().outOfMemory();
    }
    try {
      CclException own = record(unrecorded == null ? thrown : unrecorded);
      return failure == null ? own : failure;
    } catch (VirtualMachineError | LinkageError e) {
      if (cause == null && unrecorded == null && !isLeaving()) {
        unrecorded = thrown;
        failure = job.heapFull;
        retryLater();
        job.observer.changed();
      }
      return failure == null ? job.heapFull : failure;
    }
  }

  /** Peers get a mismatch or a timeout as such, and anything else as this rank's failure. */
  private CclException record(Throwable wrapped) {
    Throwable thrown = wrapped instanceof Error error ? Membership.unwrap(error) : wrapped;
    if (thrown instanceof OutOfMemoryError && !(wrapped instanceof OutOfMemoryError)) {
      job.controlPlane.lock().outOfMemory();
    }
    CclException own =
        thrown instanceof CclException known
            ? known
            : new CclException(
                "a call failed on rank " + rank + ": " + CallFormatter.describe(thrown), thrown);
    String text = Objects.requireNonNullElse(own.getMessage(), own.getClass().getName());
    String self = "rank " + rank + " ";
    if (own instanceof MismatchException && !isLeaving()) {
      fail(FailureCause.of(Kind.MISMATCH, text), own);
    } else if (own instanceof CclTimeoutException late && !isLeaving()) {
      fail(new FailureCause(Kind.TIMEOUT, RankSets.of(late.missingRanks()), text), own);
    } else {
      // Peers put this rank's name in front.
      String brief = Decoder.printable(text);
      abort(
          own,
          brief.startsWith(self + "aborted") ? brief.substring(self.length()) : "failed: " + brief);
    }
    return own;
  }

  /** Fails here at once, and elsewhere unless an earlier failure reaches the coordinator first. */
  CclException fail(FailureCause first, @Nullable CclException own) {
    if (cause == null) {
      CclException exception = own == null ? first.toException() : own;
      cause = first;
      unrecorded = null;
      unannounced = true;
      job.hasSeenFailure = true;
      job.observer.changed();
      if (!isLeaving()) {
        failure = exception;
        if (!isReconfiguring || first.kind() != Kind.PEER) {
          totals.failures++;
          job.observer.failed(this, exception);
        }
      }
      try {
        finishSteps();
      } catch (VirtualMachineError e) {
        retryLater();
      }
    }
    return failure == null ? first.toException() : failure;
  }

  private void retryLater() {
    job.controlPlane.lock().later(retry);
    job.controlPlane.lock().outOfMemory();
  }

  private void finishSteps() {
    if (unrecorded != null) {
      record(unrecorded);
    }
    if (unannounced && cause != null) {
      announceFailure(cause);
      unannounced = false;
    }
  }

  CclException fail(FailureCause first) {
    return fail(first, null);
  }

  void receivedFailure(int from, FailureCause first) {
    failureIsKnown |= from == coordinator;
    fail(first);
    int culprit = first.culprit();
    if ((first.kind() == Kind.DEATH || first.kind() == Kind.SILENCE)
        && culprit >= 0
        && culprit < size) {
      // This rank's other communicators then name it too, and a shrink need not wait for it.
      String what = first.text().replace(name(culprit) + " ", "");
      job.lost(jobRanks[culprit], new PeerLoss(first.kind(), what));
    }
  }

  void tellFailure(int member) {
    if (cause != null) {
      send(member, new Failed(cause));
    }
  }

  void receivedPeerLost(int from, FailureCause lost) {
    if (!lost.ranks().intersects(left)) {
      receivedFailure(from, lost);
    }
  }

  void leave() {
    if (isLeaving()) {
      return;
    }
    finishSteps();
    LogReport last = report(log.latest() - CALLS_IN_LEAVE + 1, "");
    if (!last.calls().isEmpty() && !last.calls().getLast().ended()) {
      String what = "left in the middle of " + names.call(last.calls().getLast());
      abort(new CclException("rank " + rank + " " + what), what);
    }
    send(coordinator, new Leave(rank, last, cause, outcome));
    lastReport = last;
  }

  Leave leaveMessage() {
    return new Leave(rank, Objects.requireNonNull(lastReport), cause, outcome);
  }

  void receivedLeave(int from, Leave leave) {
    decide(leave.outcome());
    if (leave.failure() != null) {
      receivedFailure(from, leave.failure());
    }
    if (left.get(leave.rank())) {
      return;
    }
    if (coordinator == rank) {
      broadcast(leave);
    } else if (from != coordinator) {
      unrelayed.add(leave);
    }
    left.set(leave.rank());
    if (earliestLeave == null || leave.last().latest() < earliestLeave.last().latest()) {
      earliestLeave = leave;
    }
  }

  /** Returns whether the others will hear of this rank's leaving or failure without its help. */
  boolean isLeaveAcknowledged() {
    return failureIsKnown || left.get(rank);
  }

  /** Returns whether this rank has left, and has nothing more to do for the others. */
  boolean isOver() {
    return isLeaving()
        && (failureIsKnown || (coordinator == rank ? left.cardinality() == size : left.get(rank)));
  }

  /** Watches the coordinator, or all members if it is this rank, and acts on known losses. */
  void watchPeers() {
    if (coordinator != rank) {
      watch(coordinator);
      lost(coordinator);
      return;
    }
    for (int member = left.nextClearBit(0); member < size; member = left.nextClearBit(member + 1)) {
      watch(member);
      lost(member);
    }
  }

  /** Acts on the loss of a member, if it is lost. */
  void lost(int member) {
    PeerLoss loss = loss(member);
    if (loss == null || failureIsKnown) {
      return;
    }
    if (handoverUnfinished || (member == coordinator && left.get(member))) {
      replaceCoordinator();
    } else if (member == coordinator) {
      FailureCause first = causeOfLoss(member, loss);
      // Allocate before setting the flag, so that a retry after a full heap gets here again.
      CclException exception = first.toException();
      failureIsKnown = true;
      fail(first, exception);
    } else if (!left.get(member) && coordinator == rank) {
      FailureCause seen = causeOfLoss(member, loss);
      // The others expel whoever is blamed, so a coordinator that was paused must blame itself.
      String text = name(rank) + " was paused for longer than CCL_HEARTBEAT_TIMEOUT";
      fail(
          loss.isOwnFault() ? FailureCause.blaming(Kind.SILENCE, rank, text) : seen,
          seen.toException());
    } else if (!left.get(member) && !loss.isOrderly()) {
      // Let the coordinator decide: the member may have left, or exited after an earlier failure.
      send(coordinator, new ControlMessage.PeerLost(causeOfLoss(member, loss)));
    }
  }

  FailureCause causeOfLoss(int member, PeerLoss loss) {
    return FailureCause.blaming(loss.kind(), member, name(member) + " " + loss.what());
  }

  private void replaceCoordinator() {
    if (left.get(rank)) {
      return;
    }
    handoverUnfinished = true;
    coordinator = left.nextClearBit(0);
    if (coordinator == rank) {
      for (Leave leave : unrelayed) {
        broadcast(leave);
        send(leave.rank(), leave);
      }
      unrelayed.clear();
    }
    if (cause != null) {
      announceFailure(cause);
    }
    if (isLeaving()) {
      send(coordinator, leaveMessage());
    }
    handoverUnfinished = false;
    watchPeers();
  }

  private void announceFailure(FailureCause first) {
    if (coordinator == rank) {
      broadcast(new Failed(first));
      failureIsKnown = true;
    } else if (!failureIsKnown) {
      send(coordinator, new Failed(first));
    }
  }

  private void broadcast(ControlMessage message) {
    for (int member = left.nextClearBit(0); member < size; member = left.nextClearBit(member + 1)) {
      if (member != rank) {
        send(member, message);
      }
    }
  }
}
