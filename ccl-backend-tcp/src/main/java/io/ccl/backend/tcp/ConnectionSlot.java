package io.ccl.backend.tcp;

import io.ccl.spi.Lane;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * Holds the connections that carry a lane to and from a peer, one for each rail. The {@link
 * ConnectionManager}'s thread puts them here, and the {@link Link} picks them up.
 *
 * <p>Connections belong to a <em>generation</em>. A rank that sees one break starts the next
 * generation, and its peer follows when it gets a hello with that number. A rail may join a
 * generation at any time, but never leaves it.
 */
final class ConnectionSlot {
  /**
   * The connections of one generation so far.
   *
   * @param confirmed how many sent bytes have reached the peer's host, by rail
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never changed or compared.
  record Connections(int generation, @Nullable TcpChannel[] channels, AtomicLongArray confirmed) {
    static final Connections NONE = new Connections(-1, new TcpChannel[0], new AtomicLongArray(0));

    @Nullable TcpChannel channel(int rail) {
      return rail < channels.length ? channels[rail] : null;
    }
  }

  private enum State {
    FREE,
    /** This rank has sent a hello. */
    OFFERED,
    /** Both ends have agreed on a connection. Its TLS handshake may still be in progress. */
    CLAIMED
  }

  final TcpGroup group;
  final Lane lane;
  final int peer;

  /** Null until the transport uses this lane. */
  volatile @Nullable Link link;

  private final State[] states;
  private final List<Closeable> unfinished = new ArrayList<>(0);
  private volatile Connections connections = Connections.NONE;
  private volatile int generation;
  private volatile @Nullable String failure;
  private volatile boolean opening;
  private volatile boolean sealed;
  private volatile boolean closed;

  ConnectionSlot(TcpGroup group, Lane lane, int peer, int rails) {
    this.group = group;
    this.lane = lane;
    this.peer = peer;
    this.states = new State[rails];
    Arrays.fill(states, State.FREE);
  }

  int rails() {
    return states.length;
  }

  int generation() {
    return generation;
  }

  Connections connections() {
    return connections;
  }

  /** Returns why no connection can be made, or null. */
  @Nullable String failure() {
    return failure;
  }

  boolean isClosed() {
    return closed;
  }

  /** Returns whether work for a generation still has a use. */
  boolean isCurrent(int wanted) {
    return !closed && failure == null && wanted == generation;
  }

  boolean isConnected() {
    return connections.generation == generation;
  }

  /** Returns whether a first connection of this generation is being made. */
  synchronized boolean isPending() {
    return isCurrent(generation) && !isConnected() && (opening || hasClaim());
  }

  synchronized boolean hasClaim() {
    return Arrays.asList(states).contains(State.CLAIMED);
  }

  Hello hello(Hello.Kind kind, int ofGeneration, int rail, long amount) {
    return new Hello(
        kind, group.id(), lane, group.rank(), peer, ofGeneration, rail, amount, UUID.randomUUID());
  }

  /** Starts making the first connections, unless that has begun. */
  void open() {
    if (!opening) {
      open(0);
    }
  }

  /** Starts replacing a generation's connections, unless that has begun. */
  void reopen(int brokenGeneration) {
    open(brokenGeneration + 1);
  }

  /** Starts making the connections of this generation or a later one, unless there are some. */
  synchronized void open(int wanted) {
    advance(wanted);
    if (isCurrent(generation) && !isConnected()) {
      if (!opening) {
        group.manager().start(new LinkOpener(this));
        opening = true;
      }
      group.manager().wake();
    }
  }

  /** Returns true, to its {@link LinkOpener}, if there is no more to do. */
  synchronized boolean finishOpening() {
    opening = isCurrent(generation) && !isConnected();
    return !opening;
  }

  /** Returns whether this rank may send a hello for a rail. */
  synchronized boolean offer(int wanted, int rail) {
    return change(wanted, rail, State.FREE, State.OFFERED);
  }

  /** Takes back a hello, and returns whether the rail was still waiting for its verdict. */
  synchronized boolean withdraw(int wanted, int rail) {
    return change(wanted, rail, State.OFFERED, State.FREE);
  }

  /** Reserves a rail for the connection on which this rank's hello was granted. */
  synchronized boolean granted(int wanted, int rail) {
    return change(wanted, rail, State.OFFERED, State.CLAIMED);
  }

  /**
   * Reserves a rail for the connection on which the peer's hello came, and returns the verdict. If
   * both ranks have sent one, the lower rank's wins.
   */
  synchronized byte claim(int wanted, int rail) {
    advance(wanted);
    if (wanted != generation) {
      return wanted < generation ? Handshake.STALE : Handshake.UNKNOWN;
    }
    return change(wanted, rail, State.FREE, State.CLAIMED)
            || (peer < group.rank() && change(wanted, rail, State.OFFERED, State.CLAIMED))
        ? Handshake.GRANTED
        : Handshake.CROSSED;
  }

  /** Stores the connection that claimed a rail, and closes those of an earlier generation. */
  synchronized void install(int wanted, int rail, TcpChannel connected) {
    if (!isCurrent(wanted)) {
      connected.close();
      return;
    }
    Connections before = connections;
    boolean first = !isConnected();
    @Nullable TcpChannel[] channels = first ? new TcpChannel[rails()] : before.channels.clone();
    channels[rail] = connected;
    connections =
        new Connections(wanted, channels, first ? new AtomicLongArray(rails()) : before.confirmed);
    if (first) {
      closeAll(before);
    }
    Link user = link;
    if (user != null && wanted > 0) {
      group.manager().start(Task.until(user::resend));
    }
  }

  /**
   * Keeps open the socket of a handshake that this rank cannot finish. If it were closed before the
   * peer had been told why, the peer would report this rank as lost.
   */
  synchronized void hold(Closeable socket) {
    if (closed) {
      Sockets.close(socket);
    } else {
      unfinished.add(socket);
    }
  }

  synchronized void fail(String reason) {
    if (isCurrent(generation) && !isConnected()) {
      failure = reason;
    }
  }

  /** Asks the peer to confirm that bytes have arrived on a rail, or with 0 that it is reachable. */
  void askForReceipt(int wanted, int rail, long bytes) {
    if (bytes > 0 || group.isDialable(peer)) {
      group
          .manager()
          .start(new ReceiptHandshake(this, hello(Hello.Kind.RECEIPT, wanted, rail, bytes)));
    }
  }

  /** Returns whether the bytes that the peer asks about have reached this host, or never will. */
  boolean hasArrived(Hello request) throws IOException {
    Connections now = connections;
    TcpChannel channel =
        now.generation == request.generation() ? now.channel(request.rail()) : null;
    return request.amount() == 0
        || failure != null
        || (channel == null ? group.hasFailed() : channel.arrivedBytes() >= request.amount());
  }

  /** Records the peer's answer to a request for a receipt. */
  void confirm(Hello request) {
    Connections now = connections;
    if (now.generation == request.generation()) {
      now.confirmed.accumulateAndGet(request.rail(), request.amount(), Math::max);
    }
  }

  /**
   * Refuses later generations until the next send, and returns false if there already is one. The
   * peer would drop the connections that hold the data, and this rank may be gone before it has
   * sent that again.
   */
  synchronized boolean seal(int drainedGeneration) {
    sealed = drainedGeneration == generation;
    return sealed;
  }

  void unseal() {
    if (sealed) {
      sealed = false;
    }
  }

  /** Ends the link for good, while this rank still serves the peer as a relay. */
  synchronized void closeConnections() {
    sealed = true;
    closeAll(connections);
  }

  synchronized void close() {
    closed = true;
    closeAll(connections);
    for (int i = 0; i < unfinished.size(); i++) {
      Sockets.close(unfinished.get(i));
    }
  }

  private void advance(int wanted) {
    if (wanted > generation && !sealed) {
      Arrays.fill(states, State.FREE);
      generation = wanted;
    }
  }

  private boolean change(int wanted, int rail, State from, State to) {
    boolean allowed = isCurrent(wanted) && states[rail] == from;
    if (allowed) {
      states[rail] = to;
    }
    return allowed;
  }

  private static void closeAll(Connections old) {
    for (TcpChannel channel : old.channels) {
      if (channel != null) {
        channel.close();
      }
    }
  }
}
