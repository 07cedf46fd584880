package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.ccl.internal.JobStatus;
import io.ccl.runtime.bootstrap.RankReport;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlMessage.Wait;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a rank's threads are waiting for, in all of its communicators. Once they have waited for a
 * while, it reports them to the rank that keeps the {@link WaitGraph}, and learns from there of a
 * deadlock. That only explains a wait, and never fails it: a thread that ccl knows nothing of may
 * still make the missing call.
 */
final class BlockedCalls {
  static final long BLOCKED_AFTER = MILLISECONDS.toNanos(700);

  private static final long REPORT_EVERY = MILLISECONDS.toNanos(150);

  /** A wait that goes on is reported every 50 ms, so one not seen for this long has ended. */
  private static final long WAIT_LASTS = MILLISECONDS.toNanos(200);

  private static final long ANSWER_LASTS = MILLISECONDS.toNanos(1000);
  private static final int MOST_WAITS = 32;
  private static final int MOST_WAITS_SHOWN = 4;

  private record LastSeen(long at, long quietNanos) {}

  private final RankJob job;
  private final Map<Wait, LastSeen> waits = new LinkedHashMap<>();

  /** The waits that are part of no deadlock: those with no deadline, and those for newcomers. */
  private final Map<Wait, LastSeen> idleWaits = new LinkedHashMap<>();

  private @Nullable WaitGraph graph;
  private Map<Long, Long> latestCalls = Map.of();
  private long latestCallsSince;
  private long reportedAt;
  private String deadlock = "";
  private long deadlockAt;
  private String logged = "";
  private boolean isNewDeadlock;

  BlockedCalls(RankJob job) {
    this.job = job;
    this.reportedAt = job.now() - REPORT_EVERY;
  }

  /** Records a stall that a thread of the program is waiting on. */
  void stalled(MembershipView view, Stall stall) {
    long now = job.now();
    record(waits, toWait(view, stall), stall.quietNanos());
    if (now - reportedAt >= REPORT_EVERY) {
      reportedAt = now;
      report(now);
    }
  }

  void idle(MembershipView view, Stall stall) {
    record(idleWaits, toWait(view, stall), stall.quietNanos());
  }

  void awaitsNewcomers(MembershipView view, int minSize, long nanos) {
    String description = JobStatus.AWAITING_NEWCOMERS + minSize + " ranks";
    record(idleWaits, new Wait(view.id, 0, new BitSet(), false, description), nanos);
  }

  private void record(Map<Wait, LastSeen> kind, Wait wait, long quietNanos) {
    long now = job.now();
    forgetEnded(now);
    if (kind.size() < MOST_WAITS || kind.containsKey(wait)) {
      kind.put(wait, new LastSeen(now, quietNanos));
    }
  }

  /** Returns all of this rank's waits, for its status. */
  List<RankReport.Waiting> current() {
    forgetEnded(job.now());
    List<RankReport.Waiting> all = new ArrayList<>();
    waits.forEach(
        (wait, seen) -> all.add(new RankReport.Waiting(withMembers(wait), seen.quietNanos, true)));
    idleWaits.forEach(
        (wait, seen) -> all.add(new RankReport.Waiting(withMembers(wait), seen.quietNanos, false)));
    return all;
  }

  /** Gives the wait of a collective its communicator's members as its peers. */
  private Wait withMembers(Wait wait) {
    BitSet peers = (BitSet) wait.peers().clone();
    for (MembershipView view : job.views()) {
      if (wait.call() != 0 && view.id == wait.communicator()) {
        view.jobRanks().forEach(peers::set);
      }
    }
    return new Wait(wait.communicator(), wait.call(), peers, wait.anyOf(), wait.description());
  }

  /** Describes this rank's waits, except for a collective of this communicator. */
  String describeApartFrom(MembershipView view) {
    forgetEnded(job.now());
    return waits.keySet().stream()
        .filter(wait -> wait.communicator() != view.id || wait.call() == 0)
        .limit(MOST_WAITS_SHOWN)
        .map(Wait::description)
        .collect(Collectors.joining(", and on "));
  }

  /** Describes the deadlock that blocks this rank, if there is one. */
  Optional<String> deadlock() {
    if (deadlock.isEmpty() || job.now() - deadlockAt > ANSWER_LASTS) {
      return Optional.empty();
    }
    return Optional.of(
        ("Likely deadlock, with ranks numbered as in the world: " + deadlock)
            + ". Unless another thread makes one of the missing calls, give all ranks the same"
            + " calls in the same order");
  }

  /** As {@link #deadlock}, but once for each deadlock. */
  Optional<String> takeNewDeadlock() {
    boolean news = isNewDeadlock;
    isNewDeadlock = false;
    return news ? deadlock() : Optional.empty();
  }

  void received(int from, ControlMessage.Blocked blocked) {
    if (graph == null) {
      graph = new WaitGraph(job::now);
    }
    graph
        .report(from, blocked)
        .ifPresent(description -> send(from, new ControlMessage.Deadlock(description)));
  }

  void received(ControlMessage.Deadlock answer) {
    if (deadlock().isEmpty() && !answer.description().equals(logged)) {
      logged = answer.description();
      isNewDeadlock = true;
    }
    deadlock = answer.description();
    deadlockAt = job.now();
  }

  private void report(long now) {
    List<MembershipView> open =
        job.views().stream().filter(view -> !view.hasFailed() && !view.isLeaving()).toList();
    Map<Long, Long> latest = new HashMap<>();
    open.forEach(view -> latest.put(view.id, view.log.latest()));
    if (!latest.equals(latestCalls)) {
      // Some thread is still making calls.
      latestCalls = latest;
      latestCallsSince = now;
    }
    List<Wait> blocked =
        waits.entrySet().stream()
            .filter(each -> each.getValue().quietNanos >= BLOCKED_AFTER)
            .map(Map.Entry::getKey)
            .toList();
    if (!blocked.isEmpty() && now - latestCallsSince >= BLOCKED_AFTER - REPORT_EVERY) {
      send(ownerOfGraph(open), new ControlMessage.Blocked(blocked, latest));
    }
  }

  /** Picks a rank that this one is already connected to, and that the others likely pick too. */
  private int ownerOfGraph(List<MembershipView> open) {
    if (job.directory.has(0) && job.loss(0) == null) {
      return 0;
    }
    return open.stream()
        .max(Comparator.comparingInt(view -> view.size))
        .map(widest -> widest.jobRank(widest.coordinator()))
        .orElse(job.rank);
  }

  private void send(int jobRank, ControlMessage message) {
    job.controlPlane.send(jobRank, job.directory.jobId(), message);
  }

  private void forgetEnded(long now) {
    waits.values().removeIf(seen -> now - seen.at > WAIT_LASTS);
    idleWaits.values().removeIf(seen -> now - seen.at > WAIT_LASTS);
  }

  private static Wait toWait(MembershipView view, Stall stall) {
    BitSet peers = new BitSet();
    String where = " on " + view.names.communicator();
    if (stall.inCollective()) {
      long number = view.log.latest();
      String call = view.log.find(number).map(view.names::call).orElse("call " + number);
      return new Wait(view.id, number, peers, false, call + where);
    }
    for (int peer : stall.peers()) {
      peers.set(view.jobRank(peer), !view.hasLeft(peer));
    }
    return new Wait(view.id, 0, peers, stall.anyOf(), stall.description() + where);
  }
}
