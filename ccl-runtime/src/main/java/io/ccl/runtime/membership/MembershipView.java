package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.MismatchException;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlMessage.Failed;
import io.ccl.runtime.net.ControlMessage.Leave;
import io.ccl.runtime.net.ControlMessage.LogReport;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallRecord;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Who is still in a communicator, and whether it has failed. It is used under the job's monitor.
 *
 * <p>One member is the coordinator: at first rank 0. It watches all the others, and they watch it.
 * Failures and goodbyes go to it and from it to all, so that all learn them in one order and name
 * the same first cause. It serves until its job closes, even after it has left the communicator.
 * Then the lowest member whose goodbye it has not passed on takes over, and gets again whatever it
 * has not passed on.
 */
final class MembershipView {
  /** A goodbye has a few calls, in case the others find only later that they differ. */
  private static final int CALLS_IN_LEAVE = 4;

  final RankJob job;
  final long id;
  final int rank;
  final int size;
  final CallLog log;
  final CallNames names;

  /** The last call that JFR has been told of. */
  long recorded;

  private final int[] jobRanks;
  private final @Nullable Map<Integer, Integer> ranksByJobRank;
  private final BitSet left = new BitSet();
  private int coordinator;

  /** Goodbyes of members that took this rank for the coordinator before it knew itself to be. */
  private final List<Leave> unrelayed = new ArrayList<>();

  private @Nullable Leave earliestLeave;
  private @Nullable LogReport lastReport;
  private BitSet survivors = new BitSet();
  private @Nullable FailureCause cause;

  /** Whether the others will learn of the failure with no more help from this rank. */
  private boolean failureIsKnown;

  private volatile @Nullable CclException failure;

  // Steps that ran out of memory, and that the retry task takes again.
  private final ControlLock.Task retry = new ControlLock.Task(this::finishSteps);
  private @Nullable Throwable unrecorded;
  private boolean unannounced;

  /** Whether a change of coordinator was cut short, and is due again when its loss is retried. */
  private boolean handoverUnfinished;

  MembershipView(RankJob job, long id, int[] jobRanks, int rank, CallNames names) {
    this.names = names;
    this.job = job;
    this.id = id;
    this.jobRanks = jobRanks;
    this.rank = rank;
    this.size = jobRanks.length;
    this.log = new CallLog(id);
    if (id == job.directory.jobId()) {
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
    return ranksByJobRank == null ? jobRank : ranksByJobRank.getOrDefault(jobRank, -1);
  }

  /** Returns words such as {@code rank 2 (host node7, pid 4711)}. */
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

  /** Returns the goodbye of the member that left after the fewest calls. */
  @Nullable Leave earliestLeave() {
    return earliestLeave;
  }

  @Nullable CclException failure() {
    return failure;
  }

  boolean hasFailed() {
    return cause != null;
  }

  /** Returns what a shrink has decided, which is empty until then. */
  BitSet survivors() {
    return survivors;
  }

  void decide(BitSet decided) {
    survivors = survivors.isEmpty() ? decided : survivors;
  }

  void send(int member, ControlMessage message) {
    job.controlPlane.send(jobRanks[member], id, message);
  }

  void watch(int member) {
    job.controlPlane.watch(jobRanks[member]);
  }

  /** Waits for news. An interrupt fails the communicator, stays set, and makes this false. */
  boolean await(long nanos) {
    try {
      job.await(nanos);
      return true;
    } catch (InterruptedException e) {
      abort(new CclException("rank " + rank + " was interrupted", e), "was interrupted");
      Thread.currentThread().interrupt();
      return false;
    }
  }

  /** Returns this rank's calls from a number on, and in any case its latest. */
  LogReport report(long from, String waiting) {
    long latest = log.latest();
    List<CallRecord> calls = new ArrayList<>();
    long first = Math.max(Math.min(from, latest), latest - CallLog.CAPACITY + 2);
    for (long number = first; number <= latest; number++) {
      log.find(number).ifPresent(calls::add);
    }
    return new LogReport(from, calls, waiting);
  }

  /** Fails with this rank as the culprit, unless it has left. */
  void abort(CclException own, String what) {
    if (!isLeaving()) {
      fail(
          FailureCause.blaming(
              FailureCause.Kind.PEER, rank, name(rank) + " " + Decoder.printable(what)),
          own);
    }
  }

  /**
   * Fails with what a call of this rank threw, and returns the first failure. It cannot itself
   * fail: if the heap is full, calls get a ready-made exception, and the peers are told later.
   */
  CclException failOwn(Throwable thrown) {
    if (thrown instanceof OutOfMemoryError) {
      job.controlPlane.lock().outOfMemory();
    }
    try {
      CclException own = record(unrecorded == null ? thrown : unrecorded);
      return failure == null ? own : failure;
    } catch (VirtualMachineError e) {
      if (cause == null && unrecorded == null && !isLeaving()) {
        unrecorded = thrown;
        failure = job.heapFull;
        retryLater();
        job.wake();
      }
      return failure == null ? job.heapFull : failure;
    }
  }

  /** Peers get a mismatch or a timeout as such, and anything else as this rank's failure. */
  private CclException record(Throwable thrown) {
    CclException own =
        thrown instanceof CclException known
            ? known
            : new CclException(
                "a call failed on rank " + rank + ": " + CallFormatter.describe(thrown), thrown);
    String text = Objects.requireNonNullElse(own.getMessage(), own.getClass().getName());
    String self = "rank " + rank + " ";
    if (own instanceof MismatchException && !isLeaving()) {
      fail(FailureCause.of(FailureCause.Kind.MISMATCH, text), own);
    } else if (own instanceof CclTimeoutException late && !isLeaving()) {
      fail(
          new FailureCause(FailureCause.Kind.TIMEOUT, RankSets.of(late.missingRanks()), text), own);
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
      job.wake();
      if (!isLeaving()) {
        failure = exception;
        job.traces.writeInBackground(this, exception);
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
    boolean died = first.kind() == FailureCause.Kind.DEATH;
    if ((died || first.kind() == FailureCause.Kind.SILENCE) && culprit >= 0 && culprit < size) {
      // This rank's other communicators then name it too, and a shrink need not wait for it.
      String what = first.text().replace(name(culprit) + " ", "");
      job.lost(
          jobRanks[culprit], new PeerLoss(died ? PeerLoss.Kind.DIED : PeerLoss.Kind.SILENT, what));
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
    send(coordinator, new Leave(rank, last, cause, survivors));
    lastReport = last;
  }

  Leave leaveMessage() {
    return new Leave(rank, Objects.requireNonNull(lastReport), cause, survivors);
  }

  void receivedLeave(int from, Leave leave) {
    decide(leave.survivors());
    if (leave.failure() != null) {
      receivedFailure(from, leave.failure());
    }
    if (left.get(leave.rank())) {
      return;
    }
    if (coordinator == rank) {
      tellAll(leave);
    } else if (from != coordinator) {
      unrelayed.add(leave);
    }
    left.set(leave.rank());
    if (earliestLeave == null || leave.last().latest() < earliestLeave.last().latest()) {
      earliestLeave = leave;
    }
  }

  /** Returns whether the others may still miss this rank's goodbye or failure if it goes now. */
  boolean isUnheard() {
    return !failureIsKnown && !left.get(rank);
  }

  /** Returns whether this rank has left, and has nothing more to do for the others. */
  boolean isOver() {
    return isLeaving()
        && (failureIsKnown || (coordinator == rank ? left.cardinality() == size : left.get(rank)));
  }

  /** Sets up the watches of this rank's role, and acts on the losses known so far. */
  void review() {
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
      succeedCoordinator();
    } else if (member == coordinator) {
      FailureCause first = causeOfLoss(member, loss);
      CclException exception = first.toException();
      failureIsKnown = true;
      fail(first, exception);
    } else if (!left.get(member) && coordinator == rank) {
      fail(causeOfLoss(member, loss));
    } else if (!left.get(member) && loss.kind() != PeerLoss.Kind.CLOSED) {
      // It may have died of an earlier failure, of which the coordinator is about to tell.
      send(coordinator, new ControlMessage.PeerLost(causeOfLoss(member, loss)));
    }
  }

  FailureCause causeOfLoss(int member, PeerLoss loss) {
    FailureCause.Kind kind =
        switch (loss.kind()) {
          case CLOSED -> FailureCause.Kind.PEER;
          case DIED -> FailureCause.Kind.DEATH;
          case SILENT -> FailureCause.Kind.SILENCE;
        };
    return FailureCause.blaming(kind, member, name(member) + " " + loss.what());
  }

  private void succeedCoordinator() {
    if (left.get(rank)) {
      return;
    }
    handoverUnfinished = true;
    coordinator = left.nextClearBit(0);
    if (coordinator == rank) {
      for (Leave leave : unrelayed) {
        tellAll(leave);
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
    review();
  }

  private void announceFailure(FailureCause first) {
    if (coordinator == rank) {
      tellAll(new Failed(first));
      failureIsKnown = true;
    } else if (!failureIsKnown) {
      send(coordinator, new Failed(first));
    }
  }

  private void tellAll(ControlMessage message) {
    for (int member = left.nextClearBit(0); member < size; member = left.nextClearBit(member + 1)) {
      if (member != rank) {
        send(member, message);
      }
    }
  }
}
