package io.ccl.backend.tcp;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One {@link Link} per peer and lane, made when either rank first sends on it. */
final class TcpTransport implements RankTransport {
  private static final List<Lane> LANES = List.of(Lane.values());

  /** The most that Linux lets a socket have unsent or in flight, unless it is configured. */
  private static final long WINDOW_BYTES_PER_RAIL = 4 << 20;

  private static final long ALL_WINDOWS_BYTES = 256 << 20;

  private final TcpGroup group;
  private final Arena arena = Arena.ofShared();
  private final BlockPool pool = new BlockPool(arena);
  private final @Nullable Link[] links;
  private final List<ConnectionSlot> used = new ArrayList<>();
  private final long windowBytes;
  private boolean closed;

  TcpTransport(TcpGroup group) {
    this.group = group;
    this.links = new Link[LANES.size() * group.size()];
    this.windowBytes =
        Math.clamp(
            ALL_WINDOWS_BYTES / group.size(),
            2L * Link.ACKNOWLEDGE_BYTES,
            group.rails() * WINDOW_BYTES_PER_RAIL);
  }

  @Override
  public String name() {
    return group.tls() != null ? "tcp+tls" : TcpBackend.NAME;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    Link link = link(lane, peer);
    long taken = link == null ? 0 : link.send(stamp, source, offset, bytes);
    if (taken == 0) {
      checkFaultUnlessConnected(lane, peer);
      if (link == null) {
        group.slot(lane, peer).open();
      }
    }
    return taken;
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    Link link = link(lane, peer);
    long taken = link == null ? 0 : link.receive(sink);
    if (taken == 0) {
      checkFaultUnlessConnected(lane, peer);
    }
    return taken;
  }

  @Override
  public boolean flush(Lane lane) {
    checkOpen();
    boolean flushed = true;
    for (int i = 0; i < used.size(); i++) {
      ConnectionSlot slot = used.get(i);
      flushed &= slot.lane != lane || flush(lane, slot.peer);
    }
    return flushed;
  }

  @Override
  public boolean flush(Lane lane, int peer) {
    Link link = link(lane, peer);
    if (link == null || link.flush()) {
      return true;
    }
    checkFaultUnlessConnected(lane, peer);
    return false;
  }

  /** A rank that relays for others also waits until they have closed. */
  @Override
  public boolean drain() {
    checkOpen();
    boolean drained = true;
    for (Link link : links) {
      drained &= link == null || link.drain();
    }
    if (!drained) {
      group.checkFault();
    } else if (group.tunnels.get() > 0) {
      // One of those ranks may be waiting, in the same way, for a link of this one to close.
      closeLinks();
      used.forEach(ConnectionSlot::closeConnections);
      return false;
    }
    return drained;
  }

  @Override
  public Optional<String> evidence(int peer) {
    if (closed) {
      return Optional.empty();
    }
    String evidence = null;
    for (int i = 0; i < LANES.size() && evidence == null; i++) {
      Link link = link(LANES.get(i), peer);
      evidence = link == null ? group.slot(LANES.get(i), peer).failure() : link.loss();
    }
    if (evidence == null) {
      return Optional.empty();
    }
    boolean exhausted = true;
    for (Lane lane : LANES) {
      // Check in this order: once a slot is no longer pending, its connection is visible.
      exhausted &= !group.slot(lane, peer).isPending();
      Link link = link(lane, peer);
      exhausted &= link == null || link.isExhausted();
    }
    return exhausted ? Optional.of(evidence) : Optional.empty();
  }

  @Override
  public void close() {
    // Each step is idempotent, so a second close can finish one that ran out of heap.
    closed = true;
    if (arena.scope().isAlive()) {
      closeLinks();
      group.manager().remove(group);
      arena.close();
    }
  }

  private void closeLinks() {
    for (Link link : links) {
      if (link != null) {
        link.close();
      }
    }
  }

  private void checkFaultUnlessConnected(Lane lane, int peer) {
    if (group.hasFailed() && !group.slot(lane, peer).isConnected()) {
      group.checkFault();
    }
  }

  private @Nullable Link link(Lane lane, int peer) {
    checkOpen();
    Link link = links[TcpGroup.index(lane, peer)];
    return link != null ? link : adopt(group.slot(lane, peer));
  }

  private @Nullable Link adopt(ConnectionSlot slot) {
    if (slot.connections().generation() < 0) {
      return null;
    }
    Link link =
        new Link(
            slot,
            arena,
            pool,
            windowBytes,
            group.hasSeveralPaths(slot.peer) ? new RailWatch() : null);
    used.add(slot);
    slot.link = link;
    links[TcpGroup.index(slot.lane, slot.peer)] = link;
    return link;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the tcp transport is closed");
    }
  }
}
