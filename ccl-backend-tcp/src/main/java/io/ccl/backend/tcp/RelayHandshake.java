package io.ccl.backend.tcp;

import java.io.IOException;
import java.nio.channels.SelectionKey;

/**
 * Meets the peer at a third rank, which joins their two connections into a {@link Tunnel}. The two
 * then run the usual handshake through it, so the third rank cannot read what TLS protects.
 */
final class RelayHandshake extends ClientHandshake {
  private final boolean asClient;

  /** Takes the signal that invites the peer, on either side. */
  RelayHandshake(ConnectionSlot slot, Hello invitation) {
    super(slot, toRelay(slot, invitation), slot.group.address((int) invitation.amount(), 0));
    this.asClient = invitation.from() == group.rank();
  }

  private static Hello toRelay(ConnectionSlot slot, Hello invitation) {
    return new Hello(
        Hello.Kind.RELAY,
        invitation.group(),
        slot.lane,
        slot.group.rank(),
        (int) invitation.amount(),
        invitation.generation(),
        0,
        0,
        invitation.nonce());
  }

  @Override
  boolean isOver(long nowNanos) {
    return slot.isConnected() || hasTimedOut(nowNanos);
  }

  @Override
  boolean onVerdict(byte verdict, long nowNanos) {
    if (verdict == GRANTED) {
      SelectionKey tunnel = detach();
      group
          .manager()
          .start(
              asClient
                  ? OpenHandshake.through(tunnel, slot, hello.generation())
                  : group.manager().serve(tunnel));
    }
    return true;
  }

  @Override
  boolean onBroken(IOException failure, long nowNanos) {
    return true;
  }
}
