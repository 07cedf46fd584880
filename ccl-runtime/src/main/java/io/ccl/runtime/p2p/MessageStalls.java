package io.ccl.runtime.p2p;

import io.ccl.internal.Engine;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.membership.Stall;
import io.ccl.runtime.progress.Lifecycle;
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
  private final IntFunction<PeerEndpoint> endpoints;
  private long checkedAt = System.nanoTime();
  private long checkAt = checkedAt;

  MessageStalls(
      Membership membership, RankTransport transport, IntFunction<PeerEndpoint> endpoints) {
    this.membership = membership;
    this.transport = transport;
    this.endpoints = endpoints;
  }

  /**
   * Checks the transfers, if that is due.
   *
   * @param traffic a count that rises whenever any message moves
   * @param closing whether {@code close} is waiting for all of them
   */
  void check(ActiveRequests active, long traffic, boolean closing) {
    long now = System.nanoTime();
    if (now - checkAt < 0) {
      return;
    }
    long elapsed = now - checkedAt;
    checkedAt = now;
    long anyActivity = traffic + membership.calls().latest();
    Map<Integer, Candidate> longestStalled = new LinkedHashMap<>();
    for (MessageRequest request = active.first(); request != null; request = request.next) {
      int peer = request.awaitedPeer();
      boolean blocked = request.blocking || closing;
      WaitClock clock = request.completion.clock();
      long awaited = blocked ? elapsed : clock.takeWaited(elapsed);
      // A message that was posted ahead has no stall while the rank gets on with other calls.
      boolean postedAhead = !blocked && request.awaitsMatch();
      long seen =
          postedAhead
              ? anyActivity
              : peer == Engine.ANY_SOURCE ? traffic : endpoints.apply(peer).traffic;
      if (seen != request.seenTraffic) {
        request.seenTraffic = seen;
        request.linkLooksBroken = false;
        request.quietSinceNanos = now;
        request.awaitedNanos = 0;
        continue;
      }
      request.awaitedNanos += awaited;
      // Even a rare poll must find out in the end that the peer has closed.
      if (now - request.quietSinceNanos >= Lifecycle.STALL_TICK_NANOS
          && (clock.takePolled() || awaited > 0 || !postedAhead)) {
        if (request.blocking && peer != Engine.ANY_SOURCE) {
          endpoints.apply(peer).checkDeadlock(request);
        }
        longestStalled.merge(
            peer, new Candidate(request, awaited > 0), (old, it) -> it.outranks(old) ? it : old);
      }
    }
    long end = System.nanoTime();
    checkAt =
        end
            + Math.clamp(
                TIME_SHARE * (end - now), Lifecycle.STALL_TICK_NANOS / 2, LONGEST_SPACING_NANOS);
    longestStalled.forEach((peer, stalled) -> report(stalled, peer, now));
  }

  private void report(Candidate stalled, int peer, long now) {
    MessageRequest request = stalled.request;
    boolean any = peer == Engine.ANY_SOURCE;
    Optional<String> evidence =
        any || peer == membership.rank() ? Optional.empty() : transport.evidence(peer);
    if (evidence.isPresent() && !membership.hasLeft(peer)) {
      // The peer may have finished and closed since the last try, so it takes two sightings.
      if (request.linkLooksBroken) {
        throw membership.linkBroken(peer, evidence.get());
      }
      request.linkLooksBroken = true;
    }
    // A rank that is not blocked may yet send to itself.
    List<Integer> peers =
        any
            ? IntStream.range(0, membership.size())
                .filter(rank -> !request.blocking || rank != membership.rank())
                .boxed()
                .toList()
            : List.of(peer);
    membership.stalled(
        new Stall(
            false,
            request.describe(),
            peers,
            any,
            now - request.quietSinceNanos,
            request.awaitedNanos,
            stalled.awaited));
  }
}
