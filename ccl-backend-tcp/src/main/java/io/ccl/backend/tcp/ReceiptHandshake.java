package io.ccl.backend.tcp;

import java.io.IOException;

/**
 * Asks the peer's manager whether bytes have reached its host on a rail. For 0 bytes, it only tests
 * the rail's path. If the path is down, it has the link's connections replaced.
 */
final class ReceiptHandshake extends ClientHandshake {
  private static final long SIGNAL_NANOS = 100_000_000;

  /** It allows for one lost SYN, which TCP sends again after a second. */
  private static final long UNREACHABLE_NANOS = 2_000_000_000;

  private long reachedNanos = startNanos;
  private long signalledNanos = startNanos;

  ReceiptHandshake(ConnectionSlot slot, Hello request) {
    super(slot, request, slot.group.address(slot.peer, request.rail()));
  }

  // Once connected it has no timeout: it takes as long as the peer leaves its socket buffer full.
  // TCP keepalive detects a dead host.
  @Override
  boolean isOver(long nowNanos) {
    if (hello.amount() > 0 && slot.connections().confirmed().get(hello.rail()) >= hello.amount()) {
      return true;
    }
    if (stage != Stage.IDLE && stage != Stage.CONNECTING) {
      reachedNanos = nowNanos;
      return false;
    }
    if (hello.amount() > 0 && nowNanos - signalledNanos > SIGNAL_NANOS) {
      signalledNanos = nowNanos;
      group.signal(hello);
    }
    boolean down = nowNanos - reachedNanos > UNREACHABLE_NANOS;
    if (down && group.isDialable(slot.peer)) {
      slot.reopen(hello.generation());
      return true;
    }
    return down && hello.amount() == 0;
  }

  @Override
  boolean onVerdict(byte verdict, long nowNanos) {
    if (verdict == GRANTED) {
      slot.confirm(hello);
    } else {
      slot.reopen(hello.generation());
    }
    return true;
  }

  @Override
  boolean onBroken(IOException failure, long nowNanos) {
    return false;
  }
}
