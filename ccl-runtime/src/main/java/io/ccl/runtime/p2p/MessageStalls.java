package io.ccl.runtime.p2p;

import io.ccl.internal.Engine;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.membership.Stall;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.WaitClock;
import io.ccl.spi.RankTransport;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Finds the transfers that make no progress, and reports one for each peer to the control plane.
 */
final class MessageStalls {
  /** Checks are spaced so that they take at most one part in this many of the time. */
  private static final int TIME_SHARE = 10;

  private static final long LONGEST_SPACING_NANOS = 1_000_000_000;

  private record Candidate(MessageRequest request, boolean awaited) {
    boolean outranks(Candidate other) {
      if (awaited != other.awaited) {
        return awaited;
      }
      return request.awaitedNanos > other.request.awaitedNanos;
    }
  }

  private final Membership membership;
  private final RankTransport transport;
  private final Endpoints endpoints;
  private final Map<Integer, Candidate> longestStalled = new LinkedHashMap<>();

  /** The ranks of which one would end an {@code awaitAny}. */
  private final BitSet alternatives = new BitSet();

  private long checkedAt = System.nanoTime();
  private long checkAt = checkedAt;

  MessageStalls(Membership membership, RankTransport transport, Endpoints endpoints) {
    this.membership = membership;
    this.transport = transport;
    this.endpoints = endpoints;
  }

  /**
   * Checks the transfers, if that is due.
   *
   * @param closing whether {@code close} is waiting for all of them
   */
  void check(ActiveRequests active, boolean closing) {
    long now = System.nanoTime();
    if (now - checkAt < 0) {
      return;
    }
    long elapsed = now - checkedAt;
    checkedAt = now;
    long traffic = endpoints.traffic;
    long anyActivity = traffic + membership.calls().latest();
    alternatives.clear();

    for (MessageRequest request = active.first(); request != null; request = request.next) {
      int peer = request.awaitedPeer();
      if (request.completion.clock().isOneOfSeveral()) {
        alternatives.set(
            peer == Engine.ANY_SOURCE ? 0 : peer,
            peer == Engine.ANY_SOURCE ? membership.size() : peer + 1);
      }
      boolean blocked = request.blocking || closing;
      WaitClock clock = request.completion.clock();
      long awaited = blocked ? elapsed : clock.takeWaited(elapsed);
      // A request that was posted ahead of its match is not stalled while other calls go on.
      boolean postedAhead = !blocked && request.awaitsMatch();
      long seen =
          postedAhead
              ? anyActivity
              : peer == Engine.ANY_SOURCE ? traffic : endpoints.get(peer).traffic;
      if (seen != request.seenTraffic) {
        request.seenTraffic = seen;
        request.linkLooksBroken = false;
        request.quietSinceNanos = now;
        request.awaitedNanos = 0;
        continue;
      }
      boolean timed = request.isTimed();
      request.awaitedNanos += timed ? awaited : 0;
      // A request that is polled, however rarely, must fail in the end if its peer has closed.
      if (now - request.quietSinceNanos >= Lifecycle.STALL_TICK_NANOS
          && (clock.takePolled() || awaited > 0 || !postedAhead)) {
        if (request.blocksRank && peer != Engine.ANY_SOURCE) {
          endpoints.get(peer).checkDeadlock(request);
        }
        longestStalled.merge(
            peer,
            new Candidate(request, timed && awaited > 0),
            (old, it) -> it.outranks(old) ? it : old);
      }
    }
    long end = System.nanoTime();
    checkAt =
        end
            + Math.clamp(
                TIME_SHARE * (end - now), Lifecycle.STALL_TICK_NANOS / 2, LONGEST_SPACING_NANOS);
    if (!longestStalled.isEmpty()) {
      longestStalled.forEach((peer, stalled) -> report(stalled, peer, now));
      longestStalled.clear();
    }
  }

  private void report(Candidate stalled, int peer, long now) {
    MessageRequest request = stalled.request;
    boolean any = peer == Engine.ANY_SOURCE;
    Optional<String> evidence =
        any || peer == membership.rank() ? Optional.empty() : transport.evidence(peer);
    if (evidence.isPresent() && !membership.hasLeft(peer)) {
      // The peer may have finished and closed since the last try, so the evidence must repeat.
      if (request.linkLooksBroken) {
        throw membership.linkBroken(peer, evidence.get());
      }
      request.linkLooksBroken = true;
    }
    // A rank that is not blocked may yet send to itself.
    List<Integer> peers =
        any
            ? IntStream.range(0, membership.size())
                .filter(rank -> !request.blocksRank || rank != membership.rank())
                .boxed()
                .toList()
            : List.of(peer);
    boolean oneOfSeveral = request.completion.clock().isOneOfSeveral() && request.awaitsMatch();
    Stall stall =
        new Stall(
            false,
            request.describe(),
            oneOfSeveral && alternatives.get(Math.max(0, peer))
                ? alternatives.stream().boxed().toList()
                : peers,
            any || oneOfSeveral,
            now - request.quietSinceNanos,
            request.awaitedNanos,
            stalled.awaited);
    if (request.isTimed()) {
      membership.stalled(stall);
    } else {
      membership.idle(stall);
    }
  }
}
