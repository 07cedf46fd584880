package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Discovery through two ports on torchrun's master host. The port next to {@code MASTER_PORT} often
 * belongs to another job, which may start at any time, so ranks prefer a distant port. But a
 * firewall may allow only the next port, so while ranks are missing, rank 0 listens there for a
 * quarter of the time.
 */
final class TorchrunDiscovery implements Discovery {
  private static final long LONGEST_PERIOD_NANOS = SECONDS.toNanos(1);
  private static final int PERIODS_AT_DISTANT = 3;

  private final PortDiscovery distant;
  private final PortDiscovery next;
  private final long periodNanos;
  private final long startedAt = System.nanoTime();
  private PortDiscovery current;

  TorchrunDiscovery(DefaultRendezvous.Master master, Optional<String> token, Settings settings) {
    this.next = PortDiscovery.parse(master.describe(), token, settings);
    this.distant = PortDiscovery.parse(master.distant(), token, settings);
    this.current = distant;
    this.periodNanos = Math.clamp(settings.timeout().toNanos() / 8, 1, LONGEST_PERIOD_NANOS);
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    Endpoint endpoint = distant.endpoint(List.of());
    if (moveTo(distant, reactor)) {
      return endpoint;
    }
    PortOwner.checkNotRankZero(distant.listeningAddress(), endpoint.key());
    if (!moveTo(next, reactor)) {
      throw new CclException(
          ("rank 0 cannot listen " + describe() + ": other programs or jobs have both ports")
              + "; choose another in CCL_RENDEZVOUS");
    }
    return endpoint;
  }

  @Override
  public void poll(ControlReactor reactor) throws IOException {
    PortDiscovery due = period() % (PERIODS_AT_DISTANT + 1) < PERIODS_AT_DISTANT ? distant : next;
    if (!due.equals(current)) {
      moveTo(due, reactor);
    }
  }

  @Override
  public Endpoint find() throws IOException {
    List<InetSocketAddress> addresses = new ArrayList<>(distant.find().addresses());
    // The next port may be another job's store, so try it only once the distant one has failed.
    if (period() >= PERIODS_AT_DISTANT) {
      addresses.addAll(next.find().addresses());
    }
    return distant.endpoint(addresses);
  }

  @Override
  public String describe() {
    return distant.describe() + " or " + next.describe();
  }

  private long period() {
    return (System.nanoTime() - startedAt) / periodNanos;
  }

  /** Moves the listener to that port, and returns false if the port is taken. */
  private boolean moveTo(PortDiscovery discovery, ControlReactor reactor) throws IOException {
    ServerSocketChannel socket;
    try {
      socket = discovery.bind();
    } catch (BindException taken) {
      return false;
    }
    try {
      reactor.stopListening();
    } finally {
      reactor.listen(socket, discovery.endpoint(List.of()).key());
    }
    current = discovery;
    return true;
  }
}
