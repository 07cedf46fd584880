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

/** Finds out why a wait of this rank does not end: warns, names who is at fault, and times out. */
final class Watchdog {
  private static final long TICK = MILLISECONDS.toNanos(25);
  private static final long ASK_EVERY = MILLISECONDS.toNanos(200);

  private static final long IDLE_ASK_EVERY = SECONDS.toNanos(10);

  /** How long before a warning or the deadline the members' status is first asked for. */
  private static final long ASK_AHEAD = SECONDS.toNanos(1);

  /** How long the coordinator has to send that status, before this rank blames it. */
  private static final long AWAIT_STATUS = SECONDS.toNanos(1);

  /** How long the coordinator has to find the call that differs. */
  private static final long AWAIT_VERDICT = MILLISECONDS.toNanos(1800);

  /** How long the coordinator has to report an earlier failure than the one seen here. */
  private static final long AWAIT_FIRST_CAUSE = MILLISECONDS.toNanos(900);

  /** How long a member's data may arrive after the news that it has left. */
  private static final long AWAIT_DATA = MILLISECONDS.toNanos(500);

  private final MembershipView view;
  private final FailurePolicy policy;
  private long askedAt;
  private @Nullable Long warnedAt;
  private List<RankStatus> statuses = List.of();
  private long statusesAt;
  private long confirmedUpTo;
  private @Nullable Long confirmingSince;
  private @Nullable Long goneSince;

  Watchdog(MembershipView view) {
    this.view = view;
    this.policy = view.job.policy;
    this.askedAt = view.job.now() - ASK_EVERY;
  }

  ControlMessage.LogReport report(long from) {
    return view.report(from, view.job.blocked.describeApartFrom(view));
  }

  void received(ControlMessage.GroupStatus received) {
    statuses = received.statuses();
    statusesAt = view.job.now();
  }

  void received(ControlMessage.CallsMatch agreed) {
    confirmedUpTo = Math.max(confirmedUpTo, agreed.call());
  }

  /** Takes the next step for a stall, and returns who is late if a warning is due. */
  Optional<StallReport> stalled(Stall stall) {
    if (hasEnded()) {
      return Optional.empty();
    }
    if (view.timeoutNanos == FailurePolicy.LONGEST_NANOS) {
      idle(stall);
      return Optional.empty();
    }
    long now = view.job.now();
    if (stall.awaited()) {
      view.job.blocked.stalled(view, stall);
    }
    checkWhoIsGone(stall, now);
    boolean warned = warnedAt != null && now - warnedAt <= stall.quietNanos();
    long due = Math.min(warned ? Long.MAX_VALUE : policy.warningNanos(), view.timeoutNanos);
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
    if (stall.nanos() >= view.timeoutNanos) {
      String source = view.timeoutNanos == policy.timeoutNanos() ? "CCL_TIMEOUT" : "setTimeout";
      String time = Warnings.words(view.timeoutNanos) + " (" + source + ")";
      String text = late.describe("rank " + view.rank + " waited " + time);
      String deadlock = view.job.blocked.deadlock().map(cycle -> ". " + cycle).orElse("");
      view.fail(new FailureCause(FailureCause.Kind.TIMEOUT, late.ranks(), text + deadlock));
      return Optional.empty();
    }
    warnedAt = now;
    return Optional.of(late);
  }

  /** As {@link #stalled}, for a wait with no deadline. It looks for a mismatch ever more rarely. */
  void idle(Stall stall) {
    if (hasEnded()) {
      return;
    }
    view.job.blocked.idle(view, stall);
    checkWhoIsGone(stall, view.job.now());
    if (stall.inCollective() && stall.quietNanos() >= ASK_EVERY) {
      ask(Reply.NONE, Math.clamp(stall.quietNanos() / 4, ASK_EVERY, IDLE_ASK_EVERY));
    }
  }

  PendingCall<CclException> wrongStamp(int peer) {
    long deadline = view.job.now() + AWAIT_VERDICT;
    return () -> {
      if (!hasEnded() && deadline - view.job.now() > 0) {
        ask(Reply.NONE, TICK);
        return null;
      }
      return view.fail(
          FailureCause.of(
              FailureCause.Kind.MISMATCH,
              (view.names.latestCall(view.log) + ": rank " + view.rank + " got data from ")
                  + (view.name(peer) + " that belongs to another call. Their logs could not show")
                  + " where they part; compare the ranks' traces with ccl trace"));
    };
  }

  PendingCall<CclException> linkBroken(int peer, String evidence) {
    view.watch(peer);
    long deadline = view.job.now() + AWAIT_FIRST_CAUSE;
    return new PendingCall<>() {
      private @Nullable PendingCall<CclException> verdict;

      @Override
      public @Nullable CclException poll() {
        long remaining = deadline - view.job.now();
        if (verdict == null && (hasEnded() || view.hasLeft(peer) || remaining <= 0)) {
          verdict = judgeBrokenLink(peer, evidence);
        } else if (verdict == null && remaining < AWAIT_FIRST_CAUSE / 2) {
          // If the coordinator is paused, the peer itself can still report an earlier failure.
          view.send(peer, new ControlMessage.Ping());
        }
        return verdict == null ? null : verdict.poll();
      }
    };
  }

  private PendingCall<CclException> judgeBrokenLink(int peer, String evidence) {
    if (view.hasLeft(peer)) {
      Leave earliest = Objects.requireNonNull(view.earliestLeave());
      if (latest(earliest) >= view.log.latest()) {
        return () -> view.fail(leftWhileAwaited(peer, "a message"));
      }
      return disagreesWith(earliest) ? wrongStamp(peer) : () -> view.fail(leftTooSoon(earliest));
    }
    PeerLoss loss = view.loss(peer);
    String what = "is out of reach of rank " + view.rank + ": " + evidence;
    return () -> view.fail(loss == null ? view.blame(peer, what) : view.causeOfLoss(peer, loss));
  }

  /** Asks if all members made the same calls. The result is false if no answer came in 50 ms. */
  PendingCall<Boolean> confirmBriefly() {
    long startedAt = view.job.now();
    if (!isConfirmed()) {
      ask(Reply.CONFIRMATION, 0);
      confirmingSince = Objects.requireNonNullElse(confirmingSince, startedAt);
    }
    return () -> {
      if (isConfirmed()) {
        confirmingSince = null;
        return true;
      }
      return view.job.now() - startedAt < 2 * TICK ? null : Boolean.FALSE;
    };
  }

  /** Describes the wait for confirmation as a stall in the latest call. */
  Stall confirmationAsStall() {
    long now = view.job.now();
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
    long now = view.job.now();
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
      // If it made different calls, not just fewer, give the coordinator time to name the first.
      if (!disagreesWith(earliest) || hasBeenGone(stall, now, AWAIT_VERDICT)) {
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
      if (hasBeenGone(stall, now, AWAIT_DATA)) {
        view.fail(leftWhileAwaited(left[0], stall.description()));
      }
      return;
    }
    // A paused coordinator cannot pass on a death that this rank has seen for itself.
    for (int peer : stall.peers()) {
      PeerLoss loss = view.loss(peer);
      if (loss != null && !loss.isOrderly() && !view.hasLeft(peer)) {
        if (hasBeenGone(stall, now, AWAIT_FIRST_CAUSE)) {
          view.fail(view.causeOfLoss(peer, loss));
        }
        return;
      }
    }
  }

  /** Returns whether a peer has been known to be gone for this long within the stall. */
  private boolean hasBeenGone(Stall stall, long now, long nanos) {
    if (goneSince == null || now - goneSince > stall.quietNanos()) {
      goneSince = now;
    }
    return now - goneSince >= nanos;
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
    return view.blame(
        leave.rank(),
        "closed its communicator "
            + (calls.isEmpty() ? "before any call" : "after " + view.names.call(calls.getLast()))
            + (", but rank " + view.rank + " went on to " + next + view.names.where()));
  }

  private FailureCause leftWhileAwaited(int peer, String awaited) {
    return view.blame(
        peer,
        ("closed its communicator while rank " + view.rank)
            + (" was waiting for it: " + awaited + view.names.where()));
  }

  private static long latest(Leave leave) {
    return leave.last().latest();
  }
}
