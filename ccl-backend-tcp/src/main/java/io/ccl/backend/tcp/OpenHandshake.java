package io.ccl.backend.tcp;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.SelectionKey;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Connects one rail of a link. */
final class OpenHandshake extends ClientHandshake {
  /** Whether the peer's host has accepted a connection. */
  boolean reached;

  /** What the latest attempt to connect threw, if it threw. */
  @Nullable IOException failure;

  /** Why this rail can never be connected, or null. */
  @Nullable String refusal;

  OpenHandshake(
      ConnectionSlot slot, int generation, int rail, @Nullable InetSocketAddress address) {
    super(slot, slot.hello(Hello.Kind.OPEN, generation, rail, 0), address);
  }

  /** Returns the handshake of the first rail, on a tunnel to the peer. */
  static OpenHandshake through(SelectionKey tunnel, ConnectionSlot slot, int generation) {
    OpenHandshake handshake = new OpenHandshake(slot, generation, 0, null);
    handshake.attach(tunnel);
    handshake.stage = Stage.AWAITING_CHALLENGE;
    return handshake;
  }

  @Override
  void onConnected() {
    reached = true;
    failure = null;
    group.setDialable(slot.peer, true);
  }

  @Override
  boolean mayOffer() {
    return slot.offer(hello.generation(), hello.rail());
  }

  @Override
  boolean isOver(long nowNanos) {
    if (hasTimedOut(nowNanos)) {
      if (slot.isConnected() && !reached) {
        group.warnOfLostRail(slot.peer, hello.rail());
      }
      abandonOffer();
      return true;
    }
    return !reached && slot.isConnected() && slot.connections().channel(hello.rail()) != null;
  }

  @Override
  boolean onVerdict(byte verdict, long nowNanos) {
    if (verdict == GRANTED && slot.granted(hello.generation(), hello.rail())) {
      stage = Stage.ESTABLISHING;
      return false;
    }
    slot.withdraw(hello.generation(), hello.rail());
    if (verdict == STALE) {
      slot.reopen(hello.generation());
    } else if (verdict == UNKNOWN) {
      refuse("it has closed this communicator, or belongs to another job");
    }
    return verdict != SHORT || waitOutServerShortage(nowNanos);
  }

  @Override
  boolean onBroken(IOException broken, long nowNanos) {
    if (broken instanceof ProtocolException || broken instanceof SSLException) {
      slot.withdraw(hello.generation(), hello.rail());
      refuse(Sockets.describe(broken));
      return true;
    }
    failure = broken;
    return abandonOffer();
  }

  private void refuse(String reason) {
    refusal = reason;
    group.manager().wake();
  }

  /** The peer may have granted the hello and sent frames here, so the generation cannot go on. */
  private boolean abandonOffer() {
    boolean offered =
        stage == Stage.ESTABLISHING
            || (stage == Stage.AWAITING_VERDICT && slot.withdraw(hello.generation(), hello.rail()));
    if (offered) {
      slot.reopen(hello.generation());
    }
    return offered;
  }
}
