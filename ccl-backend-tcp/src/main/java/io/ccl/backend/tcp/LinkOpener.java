package io.ccl.backend.tcp;

import java.io.IOException;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gets a link its first connection of a generation, or fails it. It connects to the peer on every
 * rail. If the peer's host does not accept, it signals the peer to connect from its side. If that
 * does not help either, it invites the peer to each other rank in turn, to be relayed.
 */
final class LinkOpener implements Task {
  private static final long SIGNAL_AFTER_NANOS = 200_000_000;
  private static final long RELAY_AFTER_NANOS = 2_500_000_000L;
  private static final long REPEAT_NANOS = 1_000_000_000;
  private static final long RESTART_NANOS = 10_000_000;

  /** How long a port must refuse before the peer counts as gone: a firewall refuses too. */
  private static final long REFUSED_NANOS = 3_000_000_000L;

  private final ConnectionSlot slot;
  private final TcpGroup group;
  private final List<OpenHandshake> dials = new ArrayList<>();
  private ConnectionSlot.Connections lastConnected;
  private long outageNanos = System.nanoTime();
  private long dialedNanos = outageNanos - RESTART_NANOS;
  private int generation = -1;
  private long signalNanos;
  private long relayNanos;
  private int nextRelay;

  LinkOpener(ConnectionSlot slot) {
    this.slot = slot;
    this.group = slot.group;
    this.lastConnected = slot.connections();
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public boolean step(long nowNanos) {
    if (slot.finishOpening()) {
      return true;
    }
    if (slot.connections() != lastConnected) {
      lastConnected = slot.connections();
      outageNanos = nowNanos;
    }
    if (!group.hasAddresses() || group.hasFailed()) {
      return false;
    }
    String hopeless = whyHopeless(nowNanos);
    if (hopeless != null) {
      slot.fail(
          "connecting to "
              + Sockets.describe(group.address(slot.peer, 0))
              + " failed: "
              + hopeless);
      return slot.finishOpening();
    }
    if (generation != slot.generation()) {
      if (nowNanos - dialedNanos >= RESTART_NANOS) {
        dial(nowNanos);
      }
    } else if (dials.stream().noneMatch(dial -> dial.reached) && !slot.hasClaim()) {
      tryOtherWays(nowNanos);
    }
    return false;
  }

  @Override
  public boolean failed(Throwable failure, long nowNanos) {
    if (!(failure instanceof OutOfMemoryError)) {
      group.fail(failure);
    }
    return false;
  }

  @Override
  public boolean polls() {
    return generation != slot.generation() && !group.hasFailed();
  }

  private void dial(long nowNanos) {
    int wanted = slot.generation();
    dials.clear();
    for (int rail = 0; rail < group.rails(); rail++) {
      dials.add(new OpenHandshake(slot, wanted, rail, group.address(slot.peer, rail)));
    }
    dials.forEach(group.manager()::start);
    generation = wanted;
    dialedNanos = nowNanos;
    signalNanos = nowNanos + (group.isDialable(slot.peer) ? SIGNAL_AFTER_NANOS : 0);
    relayNanos = nowNanos + RELAY_AFTER_NANOS;
  }

  private void tryOtherWays(long nowNanos) {
    if (nowNanos - signalNanos >= 0) {
      signalNanos = nowNanos + REPEAT_NANOS;
      group.setDialable(slot.peer, false);
      group.signal(slot.hello(Hello.Kind.OPEN, generation, 0, 0));
    }
    if (nowNanos - relayNanos >= 0
        && group.size() > 2
        && group.wasAliveSince(slot.peer, outageNanos)) {
      relayNanos = nowNanos + REPEAT_NANOS;
      int relay;
      do {
        relay = nextRelay++ % group.size();
      } while (relay == slot.peer || relay == group.rank());
      Hello invitation = slot.hello(Hello.Kind.RELAY, generation, 0, relay);
      group.signal(invitation);
      group.manager().start(new RelayHandshake(slot, invitation));
    }
  }

  private @Nullable String whyHopeless(long nowNanos) {
    if (!dials.isEmpty() && dials.stream().allMatch(dial -> dial.refusal != null)) {
      return dials.getFirst().refusal;
    }
    if (!dials.isEmpty() && group.hasLeft(slot.peer)) {
      return "it has closed this communicator";
    }
    long silence = group.manager().timeouts().silence().toNanos();
    long waited = nowNanos - outageNanos;
    IOException failure = dials.isEmpty() ? null : dials.getFirst().failure;
    if (failure != null
        && waited > Math.min(REFUSED_NANOS, silence)
        && dials.stream().allMatch(dial -> dial.failure instanceof ConnectException)
        && !group.wasAliveSince(slot.peer, outageNanos)) {
      return Sockets.describe(failure);
    }
    if (waited <= silence) {
      return null;
    }
    return (failure == null ? "no answer" : Sockets.describe(failure) + ", and no other way")
        + " in "
        + silence / 1_000_000
        + " ms (CCL_HEARTBEAT_TIMEOUT); if a firewall is in the way, open CCL_PORT_RANGE,"
        + " and if it is out of file descriptors, raise ulimit -n";
  }
}
