package io.ccl.runtime.collective;

import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.membership.Stall;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.MessageProgress;
import io.ccl.runtime.progress.ProgressEngine;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** What a collective does while it cannot move: back off, move messages, and watch for failure. */
final class CallWait {
  // Messages that nobody has asked for are drained only now and then, since every peer is polled.
  private static final long UNASKED_PUMP_NANOS = 100_000;

  private static final int NOBODY = -1;

  private final Membership membership;
  private final RankTransport transport;
  private final Lifecycle lifecycle;
  private final ProgressEngine progress;
  private final MessageProgress messages;
  private final Backoff backoff = new Backoff();
  private long nextTickNanos;
  private long quietNanos;

  // The quiet time up to the last report, and how much of that the program spent waiting.
  private long reportedNanos;
  private long awaitedNanos;
  private boolean rested;
  private int suspect = NOBODY;

  CallWait(
      CommunicatorContext context,
      Lifecycle lifecycle,
      ProgressEngine progress,
      MessageProgress messages) {
    this.progress = progress;
    this.membership = context.membership();
    this.transport = context.transport();
    this.lifecycle = lifecycle;
    this.messages = messages;
  }

  void reset() {
    backoff.reset();
    suspect = NOBODY;
    nextTickNanos = Lifecycle.STALL_TICK_NANOS;
  }

  /** Returns whether a wait has outlasted spinning since this was last asked. */
  boolean takeRested() {
    boolean result = rested;
    rested = false;
    return result;
  }

  boolean isResting() {
    return backoff.isResting();
  }

  /** Waits a moment, and returns whether it is time to call {@link #stalled}. */
  boolean idle() {
    transport.flush(Lane.COLLECTIVE);
    return !backoff.spin() && rest();
  }

  private boolean rest() {
    rested = true;
    membership.calls().timeStartExactly();
    lifecycle.checkWait();
    quietNanos = backoff.rest();
    if (messages.hasWork() || quietNanos > UNASKED_PUMP_NANOS) {
      while (messages.pump()) {
        lifecycle.checkWait();
      }
      // A pump that fails has closed the transport.
      lifecycle.checkAlive();
    }
    return quietNanos >= nextTickNanos;
  }

  /** Waits for a message of another thread's to let go of the library. It has its own deadline. */
  void awaitLibrary() {
    backoff.reset();
    while (messages.holdsLibrary()) {
      lifecycle.checkWait();
      backoff.pause();
      messages.pump();
    }
  }

  /** Reports a stall on peers whose links this rank needs. */
  void stalled(List<Integer> peers) {
    for (int peer : peers) {
      Optional<String> evidence = transport.evidence(peer);
      if (evidence.isPresent()) {
        // The peer may have finished and closed since the last try, so it takes two sightings.
        if (suspect == peer) {
          throw membership.linkBroken(peer, evidence.get());
        }
        suspect = peer;
        break;
      }
    }
    report(peers);
  }

  /** Waits a moment for a backend's own library, which does not say whom it waits for. */
  void pauseForAll() {
    if (idle()) {
      stalledOnAll();
    }
  }

  /** Reports a stall that cannot be pinned on certain peers. */
  void stalledOnAll() {
    report(
        IntStream.range(0, membership.size())
            .filter(rank -> rank != membership.rank())
            .boxed()
            .toList());
  }

  private void report(List<Integer> peers) {
    if (nextTickNanos == Lifecycle.STALL_TICK_NANOS) {
      // The first report since reset(), which is on the path of every call and so does no more.
      reportedNanos = 0;
      awaitedNanos = 0;
    }
    long awaited = progress.takeWaited(Math.max(0, quietNanos - reportedNanos));
    awaitedNanos += awaited;
    reportedNanos = quietNanos;
    nextTickNanos = quietNanos + Lifecycle.STALL_TICK_NANOS;
    membership.stalled(new Stall(true, "", peers, false, quietNanos, awaitedNanos, awaited > 0));
    lifecycle.checkAlive();
  }
}
