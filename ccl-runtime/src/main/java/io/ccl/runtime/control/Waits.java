package io.ccl.runtime.control;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.calls.CallRecord;
import io.ccl.runtime.control.plane.Loss;
import io.ccl.runtime.control.wire.Cause;
import io.ccl.runtime.control.wire.Note;
import io.ccl.runtime.control.wire.Note.Goodbye;
import io.ccl.runtime.control.wire.Note.Place;
import io.ccl.runtime.control.wire.Note.Wish;
import io.ccl.runtime.control.wire.Patience;
import io.ccl.runtime.control.wire.RankSets;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a member does when a wait of its own goes wrong or lasts. Times are in nanoseconds. */
final class Waits {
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

  private final Roll roll;
  private final Policy policy;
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

  Waits(Roll roll) {
    this.roll = roll;
    this.policy = roll.job.policy;
  }

  Note.Report report(long from) {
    return roll.report(from, roll.job.blocked.describeApartFrom(roll));
  }

  void received(Note.Standing received) {
    standing = received.places();
    standingAt = System.nanoTime();
  }

  void received(Note.Agreed agreed) {
    agreedUpTo = Math.max(agreedUpTo, agreed.call());
  }

  /** Takes the next step for a stall, and returns a warning to issue without the monitor. */
  Optional<Warning> stalled(Stall stall) {
    if (hasEnded()) {
      return Optional.empty();
    }
    long now = System.nanoTime();
    if (stall.awaited()) {
      roll.job.blocked.stalled(roll, stall);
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
    Lateness late = Lateness.of(roll, stall, informed ? standing : List.of());
    String waiter = "rank " + roll.rank + " waited ";
    if (stall.nanos() >= policy.timeoutNanos()) {
      String time = Patience.words(policy.timeoutNanos()) + " (CCL_TIMEOUT)";
      String text = late.subject() + ": " + waiter + time + " for " + late.account();
      String deadlock = roll.job.blocked.deadlock().map(words -> ". " + words).orElse("");
      roll.fail(new Cause(Cause.Kind.TIMEOUT, late.ranks(), text + deadlock));
      return Optional.empty();
    }
    hasWarned = true;
    warnedAt = now;
    return Optional.of(new Warning(roll.id, roll.rank, late, stall.nanos()));
  }

  CclException wrongStamp(int peer) {
    long deadline = System.nanoTime() + AWAIT_VERDICT;
    while (!hasEnded() && deadline - System.nanoTime() > 0) {
      ask(Wish.NOTHING, TICK);
      roll.await(TICK);
    }
    return roll.fail(
        Cause.of(
            Cause.Kind.MISMATCH,
            (roll.names.latestCall(roll.log) + ": rank " + roll.rank + " got data from ")
                + (roll.name(peer) + " that belongs to another call. Their logs could not show")
                + " where they part; compare the ranks' traces with ccl trace"));
  }

  CclException linkBroken(int peer, String evidence) {
    roll.watch(peer);
    long deadline = System.nanoTime() + AWAIT_FIRST_CAUSE;
    while (!hasEnded() && !roll.hasLeft(peer) && deadline - System.nanoTime() > 0) {
      // A paused coordinator cannot say that the peer failed in another's wake, but the peer can.
      if (deadline - System.nanoTime() < AWAIT_FIRST_CAUSE / 2) {
        roll.send(peer, new Note.Summon());
      }
      roll.await(TICK);
    }
    Loss loss = roll.loss(peer);
    if (roll.hasLeft(peer)) {
      Goodbye earliest = Objects.requireNonNull(roll.earliestGoodbye());
      if (earliest.last().latest() >= roll.log.latest()) {
        return roll.fail(leftWhileAwaited(peer, "a message"));
      }
      return disagreesWith(earliest) ? wrongStamp(peer) : roll.fail(leftTooSoon(earliest));
    }
    if (loss != null) {
      return roll.fail(roll.causeOfLoss(peer, loss));
    }
    String text = roll.name(peer) + " is out of reach of rank " + roll.rank + ": " + evidence;
    return roll.fail(Cause.blaming(Cause.Kind.PEER, peer, text));
  }

  /** Waits a moment for word that all agree, and returns whether the wait is over. */
  boolean confirmForAMoment() {
    long now = System.nanoTime();
    if (!isConfirmed()) {
      ask(Wish.AGREEMENT, 0);
      confirmingSince = Objects.requireNonNullElse(confirmingSince, now);
    }
    while (!isConfirmed() && System.nanoTime() - now < 2 * TICK) {
      roll.await(TICK);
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
    Goodbye earliest = roll.earliestGoodbye();
    return earliest != null && latest(earliest) < roll.log.latest();
  }

  private boolean isConfirmed() {
    return roll.size == 1 || agreedUpTo >= roll.log.latest() || hasEnded();
  }

  private boolean hasEnded() {
    return roll.hasFailed() || roll.isLeaving();
  }

  private void ask(Wish wish, long spacing) {
    long now = System.nanoTime();
    if (now - askedAt >= spacing) {
      askedAt = wish == Wish.AGREEMENT ? askedAt : now;
      Goodbye earliest = roll.earliestGoodbye();
      long from = Math.min(roll.log.latest(), earliest == null ? Long.MAX_VALUE : latest(earliest));
      roll.send(roll.coordinator(), new Note.Ask(report(from), wish));
    }
  }

  private void checkWhoIsGone(Stall stall, long now) {
    Goodbye earliest = roll.earliestGoodbye();
    if (stall.inCollective() && earliest != null && latest(earliest) < roll.log.latest()) {
      // If its calls were other calls, not just fewer, the coordinator's verdict says more.
      if (!disagreesWith(earliest) || hasBeenGone(earliest.rank(), stall, now, AWAIT_VERDICT)) {
        roll.fail(leftTooSoon(earliest));
      }
      return;
    }
    BitSet peers = RankSets.of(stall.peers());
    peers.clear(roll.rank);
    int[] left = peers.stream().filter(roll::hasLeft).toArray();
    if (!stall.inCollective()
        && left.length > 0
        && (!stall.anyOf() || left.length == peers.cardinality())) {
      if (hasBeenGone(left[0], stall, now, AWAIT_DATA)) {
        roll.fail(leftWhileAwaited(left[0], stall.description()));
      }
      return;
    }
    // A paused coordinator cannot pass on a death that this rank has seen for itself.
    for (int peer : stall.peers()) {
      Loss loss = roll.loss(peer);
      if (loss != null && loss.kind() != Loss.Kind.CLOSED && !roll.hasLeft(peer)) {
        if (hasBeenGone(peer, stall, now, AWAIT_FIRST_CAUSE)) {
          roll.fail(roll.causeOfLoss(peer, loss));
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
        && roll.log
            .find(latest(goodbye))
            .filter(own -> own.stamp() != calls.getLast().stamp())
            .isPresent();
  }

  private Cause leftTooSoon(Goodbye goodbye) {
    List<CallRecord> calls = goodbye.last().calls();
    String next = roll.log.find(latest(goodbye) + 1).map(roll.names::call).orElse("more calls");
    return Cause.blaming(
        Cause.Kind.PEER,
        goodbye.rank(),
        (roll.name(goodbye.rank()) + " closed its communicator ")
            + (calls.isEmpty() ? "before any call" : "after " + roll.names.call(calls.getLast()))
            + (", but rank " + roll.rank + " went on to " + next + roll.names.where()));
  }

  private Cause leftWhileAwaited(int peer, String awaited) {
    return Cause.blaming(
        Cause.Kind.PEER,
        peer,
        (roll.name(peer) + " closed its communicator while rank " + roll.rank)
            + (" was waiting for it: " + awaited + roll.names.where()));
  }

  private static long latest(Goodbye goodbye) {
    return goodbye.last().latest();
  }
}
