package io.ccl.runtime.messages;

import io.ccl.internal.Engine;
import io.ccl.runtime.control.Membership;
import io.ccl.runtime.control.Stall;
import io.ccl.runtime.progress.Health;
import io.ccl.runtime.progress.WaitClock;
import io.ccl.spi.RankTransport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Finds the transfers that make no progress, and reports one for each peer to the control plane.
 */
final class MessageStalls {
  /** Checks are spaced so that they take at most one part in this many of the time. */
  private static final int TIME_SHARE = 10;

  private static final long LONGEST_SPACING_NANOS = 1_000_000_000;

  private record Candidate(Errand errand, boolean awaited) {
    boolean outranks(Candidate other) {
      if (awaited != other.awaited) {
        return awaited;
      }
      return errand.awaitedNanos > other.errand.awaitedNanos;
    }
  }

  private final Membership membership;
  private final RankTransport transport;
  private final IntFunction<Correspondent> correspondents;
  private long checkedAt = System.nanoTime();
  private long checkAt = checkedAt;

  MessageStalls(
      Membership membership, RankTransport transport, IntFunction<Correspondent> correspondents) {
    this.membership = membership;
    this.transport = transport;
    this.correspondents = correspondents;
  }

  /**
   * Checks the transfers, if that is due.
   *
   * @param traffic a count that rises whenever any message moves
   * @param closing whether {@code close} is waiting for all of them
   */
  void check(ActiveErrands active, long traffic, boolean closing) {
    long now = System.nanoTime();
    if (now - checkAt < 0) {
      return;
    }
    long elapsed = now - checkedAt;
    checkedAt = now;
    long anyActivity = traffic + membership.calls().latest();
    Map<Integer, Candidate> longestStalled = new LinkedHashMap<>();
    for (Errand errand = active.first(); errand != null; errand = errand.next) {
      int peer = errand.awaitedPeer();
      boolean blocked = errand.blocking || closing;
      WaitClock clock = errand.completion.clock();
      long awaited = blocked ? elapsed : clock.takeWaited(elapsed);
      // A message that was posted ahead has no stall while the rank gets on with other calls.
      boolean postedAhead = !blocked && errand.awaitsMatch();
      long seen =
          postedAhead
              ? anyActivity
              : peer == Engine.ANY_SOURCE ? traffic : correspondents.apply(peer).traffic;
      if (seen != errand.seenTraffic) {
        errand.seenTraffic = seen;
        errand.linkLooksBroken = false;
        errand.quietSinceNanos = now;
        errand.awaitedNanos = 0;
        continue;
      }
      errand.awaitedNanos += awaited;
      // Even a rare poll must find out in the end that the peer has closed.
      if (now - errand.quietSinceNanos >= Health.STALL_TICK_NANOS
          && (clock.takePolled() || awaited > 0 || !postedAhead)) {
        if (errand.blocking && peer != Engine.ANY_SOURCE) {
          correspondents.apply(peer).checkDeadlock(errand);
        }
        longestStalled.merge(
            peer, new Candidate(errand, awaited > 0), (old, it) -> it.outranks(old) ? it : old);
      }
    }
    long end = System.nanoTime();
    checkAt =
        end
            + Math.clamp(
                TIME_SHARE * (end - now), Health.STALL_TICK_NANOS / 2, LONGEST_SPACING_NANOS);
    longestStalled.forEach((peer, stalled) -> report(stalled, peer, now));
  }

  private void report(Candidate stalled, int peer, long now) {
    Errand errand = stalled.errand;
    boolean any = peer == Engine.ANY_SOURCE;
    Optional<String> evidence =
        any || peer == membership.rank() ? Optional.empty() : transport.evidence(peer);
    if (evidence.isPresent() && !membership.hasLeft(peer)) {
      // The peer may have finished and closed since the last try, so it takes two sightings.
      if (errand.linkLooksBroken) {
        throw membership.linkBroken(peer, evidence.get());
      }
      errand.linkLooksBroken = true;
    }
    // A rank that is not blocked may yet send to itself.
    List<Integer> peers =
        any
            ? IntStream.range(0, membership.size())
                .filter(rank -> !errand.blocking || rank != membership.rank())
                .boxed()
                .toList()
            : List.of(peer);
    membership.stalled(
        new Stall(
            false,
            errand.describe(),
            peers,
            any,
            now - errand.quietSinceNanos,
            errand.awaitedNanos,
            stalled.awaited));
  }
}
