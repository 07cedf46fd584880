package io.ccl.runtime.membership;

import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor.Handler;
import io.ccl.runtime.net.ControlSession;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;

/**
 * TCP between simulated processes. Each connection keeps its order, but has delays of its own, so
 * that connections overtake each other. A partition holds packets back until it heals, as TCP's
 * retransmission does. A paused process's host still accepts connections and data for it.
 */
final class SimulatedNetwork {
  private static final long CONNECT_TIMEOUT = 10 * EventQueue.SECONDS;

  private record Partition(BitSet hosts, BitSet otherHosts, long until) {}

  private final EventQueue events;
  private final List<SimulatedProcess> processes;
  private final long mostDelay;
  private final List<Partition> partitions = new ArrayList<>();

  SimulatedNetwork(EventQueue events, List<SimulatedProcess> processes, long mostDelay) {
    this.events = events;
    this.processes = processes;
    this.mostDelay = mostDelay;
  }

  /** Drops packets between two sets of hosts. Hosts in neither set still reach both. */
  void partition(BitSet hosts, BitSet otherHosts, long nanos) {
    partitions.add(new Partition(hosts, otherHosts, events.now() + nanos));
  }

  /** Returns how much longer two processes cannot reach each other, or 0 if they can. */
  long outage(SimulatedProcess a, SimulatedProcess b) {
    long nanos = 0;
    for (Partition each : partitions) {
      if ((each.hosts.get(a.host) && each.otherHosts.get(b.host))
          || (each.hosts.get(b.host) && each.otherHosts.get(a.host))) {
        nanos = Math.max(nanos, each.until - events.now());
      }
    }
    return nanos;
  }

  long delay() {
    return 10_000 + events.random.nextLong(mostDelay);
  }

  /** A process's port is its number. {@code guest} is null if it connects as a rank. */
  ControlConnection connect(
      SimulatedProcess from, SimulatedNewcomer guest, InetSocketAddress address) {
    Endpoint client = new Endpoint(from);
    client.guest = guest;
    Endpoint server = new Endpoint(processes.get(address.getPort()));
    client.remote = server;
    server.remote = client;
    from.endpoints.add(client);
    client.transmit(server::accept);
    events.after(
        CONNECT_TIMEOUT,
        () ->
            client.post(
                handler -> {
                  if (!client.connected) {
                    client.reset();
                    handler.ended(client, new SocketTimeoutException("it did not answer"));
                  }
                }));
    return client;
  }

  /** One end of a connection. */
  final class Endpoint implements ControlConnection {
    private final SimulatedProcess owner;

    /** What each packet on its way to the other end will do on arrival. */
    private final ArrayDeque<Runnable> inFlight = new ArrayDeque<>();

    private SimulatedNewcomer guest;
    private Endpoint remote;
    private boolean connected;
    private boolean opened;
    private boolean finished;
    private boolean closed;

    private Endpoint(SimulatedProcess owner) {
      this.owner = owner;
    }

    @Override
    public int peer() {
      return isGuest() ? ControlSession.GUEST : remote.owner.jobRank;
    }

    @Override
    public boolean isGuest() {
      return remote.guest != null;
    }

    @Override
    public boolean hasOpened() {
      return opened;
    }

    @Override
    public boolean isConnected() {
      return connected;
    }

    @Override
    public InetSocketAddress localAddress() {
      return owner.address;
    }

    @Override
    public void send(byte[] payload) {
      if (!finished) {
        transmit(() -> remote.post(handler -> remote.receive(handler, payload)));
      }
    }

    @Override
    public boolean hasUnsent() {
      return false;
    }

    @Override
    public void finish() {
      end(null);
    }

    @Override
    public void reset() {
      breakOff();
      close();
    }

    @Override
    public void close() {
      finish();
      closed = true;
      owner.endpoints.remove(this);
    }

    /** Resets the connection in both directions, as a proxy or a firewall may. */
    void resetInTransit() {
      breakOff();
      remote.breakOff();
    }

    /** Loses the latest packets in flight, and sends a reset after the rest. */
    private void breakOff() {
      while (!inFlight.isEmpty() && events.random.nextInt(4) > 0) {
        inFlight.removeLast();
      }
      finished = false;
      end(new IOException("Connection reset"));
    }

    private void end(IOException cause) {
      if (!finished) {
        finished = true;
        transmit(
            () ->
                remote.post(
                    handler -> {
                      remote.close();
                      handler.ended(remote, cause);
                    }));
      }
    }

    /** Takes the first packet of a connection. The host answers it, and then the process. */
    private void accept() {
      if (owner.hasEnded()) {
        end(new ConnectException("Connection refused"));
        return;
      }
      owner.endpoints.add(this);
      if (!finished) {
        transmit(() -> remote.post(_ -> remote.startHandshake()));
      }
    }

    private void startHandshake() {
      connected = true;
      if (!finished) {
        transmit(() -> remote.post(remote::open));
      }
    }

    /** The server opens first, and its answer opens the client. */
    private void open(Handler handler) {
      if (!remote.opened && !finished) {
        transmit(() -> remote.post(remote::open));
      }
      connected = true;
      opened = true;
      handler.opened(this);
    }

    private void receive(Handler handler, byte[] payload) {
      try {
        handler.received(this, payload);
      } catch (ProtocolException e) {
        throw new AssertionError(e);
      }
    }

    /** Queues an event for the owner's control thread. */
    private void post(Consumer<Handler> event) {
      if (!closed) {
        Consumer<Handler> unlessClosed =
            handler -> {
              if (!closed) {
                event.accept(handler);
              }
            };
        if (guest != null) {
          guest.post(unlessClosed);
        } else {
          owner.post(unlessClosed);
        }
      }
    }

    private void transmit(Runnable onArrival) {
      inFlight.add(onArrival);
      events.after(delay(), this::arrive);
    }

    private void arrive() {
      long outage = outage(owner, remote.owner);
      if (outage > 0) {
        events.after(outage + delay(), this::arrive);
      } else if (!inFlight.isEmpty()) {
        inFlight.removeFirst().run();
      }
    }
  }
}
