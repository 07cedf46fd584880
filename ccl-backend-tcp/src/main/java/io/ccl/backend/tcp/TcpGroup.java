package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.spi.Group;
import io.ccl.spi.Lane;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * One rank's connections within one group. Its transport and the {@link ConnectionManager} share
 * it.
 */
final class TcpGroup {
  /** How many tunnels this rank runs for others. */
  final AtomicInteger tunnels = new AtomicInteger();

  /** Connections that wait for the other half of a tunnel. Only the manager's thread uses it. */
  final Map<UUID, ServerHandshake> awaitingTunnel = new HashMap<>();

  private final ConnectionManager manager;
  private final int rank;
  private final GroupKeys keys;
  private final UUID id;
  private final @Nullable SSLContext tls;
  private final Group members;
  private final ConnectionSlot[] slots;
  private final Set<Integer> undialable = ConcurrentHashMap.newKeySet();
  private final Map<Integer, Long> aliveNanos = new HashMap<>();
  private final Set<InetSocketAddress> lostRails = new HashSet<>();
  private volatile List<TcpAddress> addresses = List.of();
  private volatile int rails;
  private volatile @Nullable Throwable fault;
  private volatile boolean closed;

  TcpGroup(ConnectionManager manager, Group members, GroupKeys keys, @Nullable SSLContext tls) {
    int size = members.size();
    this.manager = manager;
    this.rank = members.rank();
    this.keys = keys;
    this.id = keys.groupId();
    this.tls = tls;
    this.members = members;
    this.slots = new ConnectionSlot[2 * size];
    for (int peer = 0; peer < size; peer++) {
      for (Lane lane : Lane.values()) {
        slots[index(lane, peer)] = new ConnectionSlot(this, lane, peer, manager.rails().size());
      }
    }
  }

  static int index(Lane lane, int peer) {
    return 2 * peer + (lane == Lane.COLLECTIVE ? 0 : 1);
  }

  ConnectionManager manager() {
    return manager;
  }

  int rank() {
    return rank;
  }

  int size() {
    return slots.length / 2;
  }

  GroupKeys keys() {
    return keys;
  }

  UUID id() {
    return id;
  }

  @Nullable SSLContext tls() {
    return tls;
  }

  ConnectionSlot slot(Lane lane, int peer) {
    return slots[index(lane, peer)];
  }

  void setAddresses(List<TcpAddress> byRank) {
    rails = byRank.stream().mapToInt(each -> each.rails().size()).min().orElseThrow();
    addresses = byRank;
  }

  boolean hasAddresses() {
    return !addresses.isEmpty();
  }

  /** Returns how many rails every rank has. */
  int rails() {
    return rails;
  }

  InetSocketAddress address(int peer, int rail) {
    return addresses.get(peer).rails().get(rail);
  }

  /** Returns whether a peer's rails lead to more than one address. */
  boolean hasSeveralPaths(int peer) {
    return Set.copyOf(addresses.get(peer).rails().subList(0, rails)).size() > 1;
  }

  /** Returns whether a hello's numbers suit this rank and group. */
  boolean accepts(Hello hello) {
    return hello.to() == rank && hello.from() < size() && hello.rail() < slots[0].rails();
  }

  void signal(Hello signal) {
    members.signal(signal.to(), signal.encode());
  }

  boolean hasLeft(int peer) {
    return members.hasLeft(peer);
  }

  /** Takes a signal, on a thread of the control plane. */
  void onSignal(int from, byte[] bytes) {
    Hello.decode(bytes)
        .filter(
            signal ->
                signal.from() == from && signal.group().equals(id) && accepts(signal) && !closed)
        .ifPresent(signal -> manager.start(new SignalTask(slot(signal.lane(), from), signal)));
  }

  /** Returns false if this rank's latest attempt to connect to the peer did not reach it. */
  boolean isDialable(int peer) {
    return !undialable.contains(peer);
  }

  void setDialable(int peer, boolean dialable) {
    if (dialable) {
      undialable.remove(peer);
    } else {
      undialable.add(peer);
    }
  }

  /** Records that a signal came from a peer. Only the manager's thread calls it. */
  void setAlive(int peer, long nowNanos) {
    aliveNanos.put(peer, nowNanos);
  }

  boolean wasAliveSince(int peer, long nanos) {
    Long alive = aliveNanos.get(peer);
    return alive != null && alive - nanos >= 0;
  }

  void warnOfLostRail(int peer, int rail) {
    if (lostRails.add(address(peer, rail))) {
      manager.warn(
          "rank %d cannot connect to rank %d at %s, and goes on without that rail: check CCL_TCP_INTERFACES"
              .formatted(rank, peer, Sockets.describe(address(peer, rail))));
    }
  }

  /**
   * Records a failure to connect that does not mean that the peer is lost. It allocates nothing.
   *
   * @param cause a {@link CclException} if it already has a message for the user
   */
  void fail(Throwable cause) {
    if (fault == null) {
      fault = cause;
    }
  }

  boolean hasFailed() {
    return fault != null;
  }

  /** Throws the first failure passed to {@link #fail}, if any. */
  void checkFault() {
    Throwable cause = fault;
    if (cause instanceof CclException worded) {
      throw new CclException(String.valueOf(worded.getMessage()), worded.getCause());
    }
    if (cause != null) {
      throw new CclException(
          "the tcp backend of rank " + rank + " failed while making a connection: " + cause, cause);
    }
  }

  boolean isClosed() {
    return closed;
  }

  void close() {
    closed = true;
    for (ConnectionSlot slot : slots) {
      slot.close();
    }
  }
}
