package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlMessage.Leave;
import io.ccl.runtime.net.ControlMessage.RankStatus;
import io.ccl.runtime.net.ControlMessage.Reply;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.trace.CallRecord;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a member does when a wait of its own goes wrong or lasts. Times are in nanoseconds. */
final class Watchdog {
  private static final long TICK = MILLISECONDS.toNanos(25);
  private static final long ASK_EVERY = MILLISECONDS.toNanos(200);

  /** How long before a warning or the deadline the others' standing is first asked for. */
  private static final long ASK_AHEAD = SECONDS.toNanos(1);

  /** How long the coordinator has to give a better account than this rank could. */
  private static final long AWAIT_STATUS = SECONDS.toNanos(1);

  private static final long AWAIT_VERDICT = MILLISECONDS.toNanos(1800);
  private static final long AWAIT_FIRST_CAUSE = MILLISECONDS.toNanos(900);

  /** How long what a member sent may trail its goodbye. */
  private static final long AWAIT_DATA = MILLISECONDS.toNanos(500);

  private final MembershipView view;
  private final FailurePolicy policy;
  private final long createdAt = System.nanoTime();
  private long askedAt = createdAt - ASK_EVERY;
  private long warnedAt = createdAt;
  private boolean hasWarned;
  private List<RankStatus> statuses = List.of();
  private long statusesAt = createdAt;
  private long confirmedUpTo;
  private @Nullable Long confirmingSince;

  private int gonePeer = -1;
  private long gonePeerAt = createdAt;

  Watchdog(MembershipView view) {
    this.view = view;
    this.policy = view.job.policy;
  }

  ControlMessage.LogReport report(long from) {
    return view.report(from, view.job.blocked.describeApartFrom(view));
  }

  void received(ControlMessage.GroupStatus received) {
    statuses = received.statuses();
    statusesAt = System.nanoTime();
  }

  void received(ControlMessage.CallsMatch agreed) {
    confirmedUpTo = Math.max(confirmedUpTo, agreed.call());
  }

  /** Takes the next step for a stall, and returns a warning to issue without the monitor. */
  Optional<StallWarning> stalled(Stall stall) {
    if (hasEnded()) {
      return Optional.empty();
    }
    long now = System.nanoTime();
    if (stall.awaited()) {
      view.job.blocked.stalled(view, stall);
    }
    checkWhoIsGone(stall, now);
    boolean warned = hasWarned && now - warnedAt <= stall.quietNanos();
    long due = Math.min(warned ? Long.MAX_VALUE : policy.warningNanos(), policy.timeoutNanos());
    if (stall.awaited() && stall.nanos() >= due - ASK_AHEAD) {
      ask(Reply.STATUS, TICK);
    } else if (stall.quietNanos() >= ASK_EVERY) {
      ask(Reply.NONE, ASK_EVERY);
    }
    boolean informed =
        !statuses.isEmpty() && now - statusesAt <= Math.min(stall.quietNanos(), AWAIT_STATUS);
    if (hasEnded() || !stall.awaited() || stall.nanos() < due + (informed ? 0 : AWAIT_STATUS)) {
      return Optional.empty();
    }
    StallReport late = StallReport.of(view, stall, informed ? statuses : List.of());
    String waiter = "rank " + view.rank + " waited ";
    if (stall.nanos() >= policy.timeoutNanos()) {
      String time = Warnings.words(policy.timeoutNanos()) + " (CCL_TIMEOUT)";
      String text = late.subject() + ": " + waiter + time + " for " + late.account();
      String deadlock = view.job.blocked.deadlock().map(words -> ". " + words).orElse("");
      view.fail(new FailureCause(FailureCause.Kind.TIMEOUT, late.ranks(), text + deadlock));
      return Optional.empty();
    }
    hasWarned = true;
    warnedAt = now;
    return Optional.of(new StallWarning(view.id, view.rank, late, stall.nanos()));
  }

  CclException wrongStamp(int peer) {
    long deadline = System.nanoTime() + AWAIT_VERDICT;
    while (!hasEnded() && deadline - System.nanoTime() > 0) {
      ask(Reply.NONE, TICK);
      view.await(TICK);
    }
    return view.fail(
        FailureCause.of(
            FailureCause.Kind.MISMATCH,
            (view.names.latestCall(view.log) + ": rank " + view.rank + " got data from ")
                + (view.name(peer) + " that belongs to another call. Their logs could not show")
                + " where they part; compare the ranks' traces with ccl trace"));
  }

  CclException linkBroken(int peer, String evidence) {
    view.watch(peer);
    long deadline = System.nanoTime() + AWAIT_FIRST_CAUSE;
    while (!hasEnded() && !view.hasLeft(peer) && deadline - System.nanoTime() > 0) {
      // A paused coordinator cannot say that the peer failed in another's wake, but the peer can.
      if (deadline - System.nanoTime() < AWAIT_FIRST_CAUSE / 2) {
        view.send(peer, new ControlMessage.Ping());
      }
      view.await(TICK);
    }
    PeerLoss loss = view.loss(peer);
    if (view.hasLeft(peer)) {
      Leave earliest = Objects.requireNonNull(view.earliestLeave());
      if (earliest.last().latest() >= view.log.latest()) {
        return view.fail(leftWhileAwaited(peer, "a message"));
      }
      return disagreesWith(earliest) ? wrongStamp(peer) : view.fail(leftTooSoon(earliest));
    }
    if (loss != null) {
      return view.fail(view.causeOfLoss(peer, loss));
    }
    String text = view.name(peer) + " is out of reach of rank " + view.rank + ": " + evidence;
    return view.fail(FailureCause.blaming(FailureCause.Kind.PEER, peer, text));
  }

  /** Waits a moment for word that all agree, and returns whether the wait is over. */
  boolean confirmForAMoment() {
    long now = System.nanoTime();
    if (!isConfirmed()) {
      ask(Reply.CONFIRMATION, 0);
      confirmingSince = Objects.requireNonNullElse(confirmingSince, now);
    }
    while (!isConfirmed() && System.nanoTime() - now < 2 * TICK) {
      view.await(TICK);
    }
    confirmingSince = isConfirmed() ? null : confirmingSince;
    return confirmingSince == null;
  }

  /** Returns the wait for agreement as a stall in the latest call. */
  Stall confirmation() {
    long now = System.nanoTime();
    return new Stall(
        true, "", List.of(), false, now - Objects.requireNonNullElse(confirmingSince, now));
  }

  boolean hasAnyLeftTooSoon() {
    Leave earliest = view.earliestLeave();
    return earliest != null && latest(earliest) < view.log.latest();
  }

  private boolean isConfirmed() {
    return view.size == 1 || confirmedUpTo >= view.log.latest() || hasEnded();
  }

  private boolean hasEnded() {
    return view.hasFailed() || view.isLeaving();
  }

  private void ask(Reply reply, long spacing) {
    long now = System.nanoTime();
    if (now - askedAt >= spacing) {
      askedAt = reply == Reply.CONFIRMATION ? askedAt : now;
      Leave earliest = view.earliestLeave();
      long from = Math.min(view.log.latest(), earliest == null ? Long.MAX_VALUE : latest(earliest));
      view.send(view.coordinator(), new ControlMessage.CompareCalls(report(from), reply));
    }
  }

  private void checkWhoIsGone(Stall stall, long now) {
    Leave earliest = view.earliestLeave();
    if (stall.inCollective() && earliest != null && latest(earliest) < view.log.latest()) {
      // If its calls were other calls, not just fewer, the coordinator's verdict says more.
      if (!disagreesWith(earliest) || hasBeenGone(earliest.rank(), stall, now, AWAIT_VERDICT)) {
        view.fail(leftTooSoon(earliest));
      }
      return;
    }
    BitSet peers = RankSets.of(stall.peers());
    peers.clear(view.rank);
    int[] left = peers.stream().filter(view::hasLeft).toArray();
    if (!stall.inCollective()
        && left.length > 0
        && (!stall.anyOf() || left.length == peers.cardinality())) {
      if (hasBeenGone(left[0], stall, now, AWAIT_DATA)) {
        view.fail(leftWhileAwaited(left[0], stall.description()));
      }
      return;
    }
    // A paused coordinator cannot pass on a death that this rank has seen for itself.
    for (int peer : stall.peers()) {
      PeerLoss loss = view.loss(peer);
      if (loss != null && loss.kind() != PeerLoss.Kind.CLOSED && !view.hasLeft(peer)) {
        if (hasBeenGone(peer, stall, now, AWAIT_FIRST_CAUSE)) {
          view.fail(view.causeOfLoss(peer, loss));
        }
        return;
      }
    }
  }

  /** Returns whether a peer has been known to be gone for this long within the stall. */
  private boolean hasBeenGone(int peer, Stall stall, long now, long nanos) {
    if (gonePeer < 0) {
      gonePeer = peer;
      gonePeerAt = now;
    }
    if (now - gonePeerAt > stall.quietNanos()) {
      gonePeerAt = now;
    }
    return now - gonePeerAt >= nanos;
  }

  private boolean disagreesWith(Leave leave) {
    List<CallRecord> calls = leave.last().calls();
    return !calls.isEmpty()
        && view.log
            .find(latest(leave))
            .filter(own -> own.stamp() != calls.getLast().stamp())
            .isPresent();
  }

  private FailureCause leftTooSoon(Leave leave) {
    List<CallRecord> calls = leave.last().calls();
    String next = view.log.find(latest(leave) + 1).map(view.names::call).orElse("more calls");
    return FailureCause.blaming(
        FailureCause.Kind.PEER,
        leave.rank(),
        (view.name(leave.rank()) + " closed its communicator ")
            + (calls.isEmpty() ? "before any call" : "after " + view.names.call(calls.getLast()))
            + (", but rank " + view.rank + " went on to " + next + view.names.where()));
  }

  private FailureCause leftWhileAwaited(int peer, String awaited) {
    return FailureCause.blaming(
        FailureCause.Kind.PEER,
        peer,
        (view.name(peer) + " closed its communicator while rank " + view.rank)
            + (" was waiting for it: " + awaited + view.names.where()));
  }

  private static long latest(Leave leave) {
    return leave.last().latest();
  }
}
