package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlMessage.Goodbye;
import io.ccl.runtime.net.ControlMessage.Place;
import io.ccl.runtime.net.ControlMessage.Wish;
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
  private static final long AWAIT_STANDING = SECONDS.toNanos(1);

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
  private List<Place> standing = List.of();
  private long standingAt = createdAt;
  private long agreedUpTo;
  private @Nullable Long confirmingSince;

  private int gonePeer = -1;
  private long gonePeerAt = createdAt;

  Watchdog(MembershipView view) {
    this.view = view;
    this.policy = view.job.policy;
  }

  ControlMessage.Report report(long from) {
    return view.report(from, view.job.blocked.describeApartFrom(view));
  }

  void received(ControlMessage.Standing received) {
    standing = received.places();
    standingAt = System.nanoTime();
  }

  void received(ControlMessage.Agreed agreed) {
    agreedUpTo = Math.max(agreedUpTo, agreed.call());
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
      ask(Wish.STANDING, TICK);
    } else if (stall.quietNanos() >= ASK_EVERY) {
      ask(Wish.NOTHING, ASK_EVERY);
    }
    boolean informed =
        !standing.isEmpty() && now - standingAt <= Math.min(stall.quietNanos(), AWAIT_STANDING);
    if (hasEnded() || !stall.awaited() || stall.nanos() < due + (informed ? 0 : AWAIT_STANDING)) {
      return Optional.empty();
    }
    StallReport late = StallReport.of(view, stall, informed ? standing : List.of());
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
      ask(Wish.NOTHING, TICK);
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
        view.send(peer, new ControlMessage.Summon());
      }
      view.await(TICK);
    }
    PeerLoss loss = view.loss(peer);
    if (view.hasLeft(peer)) {
      Goodbye earliest = Objects.requireNonNull(view.earliestGoodbye());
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
      ask(Wish.AGREEMENT, 0);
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
    Goodbye earliest = view.earliestGoodbye();
    return earliest != null && latest(earliest) < view.log.latest();
  }

  private boolean isConfirmed() {
    return view.size == 1 || agreedUpTo >= view.log.latest() || hasEnded();
  }

  private boolean hasEnded() {
    return view.hasFailed() || view.isLeaving();
  }

  private void ask(Wish wish, long spacing) {
    long now = System.nanoTime();
    if (now - askedAt >= spacing) {
      askedAt = wish == Wish.AGREEMENT ? askedAt : now;
      Goodbye earliest = view.earliestGoodbye();
      long from = Math.min(view.log.latest(), earliest == null ? Long.MAX_VALUE : latest(earliest));
      view.send(view.coordinator(), new ControlMessage.Ask(report(from), wish));
    }
  }

  private void checkWhoIsGone(Stall stall, long now) {
    Goodbye earliest = view.earliestGoodbye();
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

  private boolean disagreesWith(Goodbye goodbye) {
    List<CallRecord> calls = goodbye.last().calls();
    return !calls.isEmpty()
        && view.log
            .find(latest(goodbye))
            .filter(own -> own.stamp() != calls.getLast().stamp())
            .isPresent();
  }

  private FailureCause leftTooSoon(Goodbye goodbye) {
    List<CallRecord> calls = goodbye.last().calls();
    String next = view.log.find(latest(goodbye) + 1).map(view.names::call).orElse("more calls");
    return FailureCause.blaming(
        FailureCause.Kind.PEER,
        goodbye.rank(),
        (view.name(goodbye.rank()) + " closed its communicator ")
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

  private static long latest(Goodbye goodbye) {
    return goodbye.last().latest();
  }
}
