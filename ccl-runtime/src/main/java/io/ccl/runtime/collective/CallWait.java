package io.ccl.runtime.collective;

import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.membership.Stall;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.MessageProgress;
import io.ccl.runtime.progress.ProgressEngine;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What a collective does while it waits for a peer: back off, move messages, check for failure. */
final class CallWait {
  // With no message request pending, unexpected messages are read only after this long a wait,
  // because that means polling every peer.
  private static final long UNEXPECTED_POLL_NANOS = 100_000;

  private static final int NOBODY = -1;

  /** See {@link CallScope#whileWaiting}. */
  @Nullable BooleanSupplier otherWork;

  private final Membership membership;
  private final RankTransport transport;
  private final Lifecycle lifecycle;
  private final ProgressEngine progress;
  private final MessageProgress messages;
  private final Backoff backoff;
  private long nextTickNanos;
  private long quietNanos;

  // The length of the stall at the last report, and how much of that the program spent waiting.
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
    this.backoff = lifecycle.newCountedBackoff();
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
    return (otherWork == null || !otherWork.getAsBoolean()) && !backoff.spin() && rest();
  }

  private boolean rest() {
    rested = true;
    membership.calls().timeStartExactly();
    lifecycle.checkWait();
    quietNanos = backoff.rest();
    if (messages.hasWork() || quietNanos > UNEXPECTED_POLL_NANOS) {
      while (messages.pump()) {
        lifecycle.checkWait();
      }
      // A pump that fails has closed the transport.
      lifecycle.checkAlive();
    }
    return quietNanos >= nextTickNanos;
  }

  /** Waits until no message uses the native library, or times out. */
  void awaitLibrary(LibraryAccess access) {
    reset();
    while (access.isHeld()) {
      messages.pump();
      pauseForAll();
    }
  }

  /** Reports a stall, or throws if the link to one of the awaited peers is broken. */
  void stalled(List<Integer> peers) {
    checkLinks(peers);
    report(peers);
  }

  /** As {@link #stalled}, if the awaited peer is not known. One that has left may have finished. */
  void stalledOnSomeLink() {
    checkLinks(others().stream().filter(peer -> !membership.hasLeft(peer)).toList());
    stalledOnAll();
  }

  private void checkLinks(List<Integer> peers) {
    for (int peer : peers) {
      Optional<String> evidence = transport.evidence(peer);
      if (evidence.isPresent()) {
        // The peer may have finished and closed since the last try, so the evidence must repeat.
        if (suspect == peer) {
          throw membership.linkBroken(peer, evidence.get());
        }
        suspect = peer;
        break;
      }
    }
  }

  /** Waits a moment for a backend's own library, which does not say whom it waits for. */
  void pauseForAll() {
    if (idle()) {
      stalledOnAll();
    }
  }

  /** Reports a stall in which the awaited peers are not known. */
  void stalledOnAll() {
    report(others());
  }

  private List<Integer> others() {
    return IntStream.range(0, membership.size())
        .filter(rank -> rank != membership.rank())
        .boxed()
        .toList();
  }

  private void report(List<Integer> peers) {
    if (nextTickNanos == Lifecycle.STALL_TICK_NANOS) {
      // This is the first report since reset(), which leaves these fields alone to stay short.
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
