package io.ccl.backend.tcp;

import java.io.IOException;

/** Acts on a {@link Hello} that a peer has sent through the control plane. */
record SignalTask(ConnectionSlot slot, Hello signal) implements Task {
  @Override
  public boolean step(long nowNanos) throws IOException {
    TcpGroup group = slot.group;
    if (slot.isClosed()) {
      return true;
    }
    if (!group.hasAddresses()) {
      return false;
    }
    group.setAlive(slot.peer, nowNanos);
    switch (signal.kind()) {
      case OPEN -> {
        slot.open(signal.generation());
        group.signal(signal.reply(Hello.Kind.ALIVE));
      }
      case RELAY -> {
        if (signal.amount() < group.size() && signal.amount() != group.rank()) {
          slot.open(signal.generation());
          group.manager().start(new RelayHandshake(slot, signal));
        }
      }
      case RECEIPT -> {
        if (slot.hasArrived(signal)) {
          group.signal(signal.reply(Hello.Kind.ARRIVED));
        }
      }
      case ARRIVED -> slot.confirm(signal);
      case ALIVE -> {}
    }
    return true;
  }
}
