package io.ccl.backend.tcp;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One connection per peer and lane, made when either rank first sends on it. */
final class TcpTransport implements RankTransport {
  private static final List<Lane> LANES = List.of(Lane.values());

  private final ConnectionManager switchboard;
  private final TcpGroup party;
  private final List<InetSocketAddress> addresses;
  private final Arena arena = Arena.ofShared();
  private final BufferViews views = new BufferViews();
  private final @Nullable Connection[] links;
  private final List<Connection> openLinks = new ArrayList<>();
  private final boolean secure;
  private boolean closed;

  TcpTransport(ConnectionManager switchboard, TcpGroup party, List<InetSocketAddress> addresses) {
    this.switchboard = switchboard;
    this.party = party;
    this.addresses = addresses;
    this.links = new Connection[LANES.size() * party.size()];
    this.secure = party.tls() != null;
  }

  @Override
  public String name() {
    return secure ? "tcp+tls" : TcpBackend.NAME;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    Connection link = link(lane, peer);
    if (link != null) {
      return link.send(stamp, source, offset, bytes);
    }
    party.checkFault();
    if (party.line(lane, peer).startDialing()) {
      switchboard.call(party, lane, peer, addresses.get(peer), 0);
    }
    return 0;
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    Connection link = link(lane, peer);
    if (link != null) {
      return link.receive(sink);
    }
    party.checkFault();
    return 0;
  }

  @Override
  public boolean flush(Lane lane) {
    checkOpen();
    boolean flushed = true;
    // Only TLS buffers: without it, bytes are reported as taken only once the kernel has them.
    for (int i = 0; secure && i < openLinks.size(); i++) {
      Connection link = openLinks.get(i);
      flushed &= link.lane() != lane || link.flush();
    }
    return flushed;
  }

  @Override
  public boolean flush(Lane lane, int peer) {
    Connection link = link(lane, peer);
    return link == null || link.flush();
  }

  /**
   * Asks each peer's {@link ConnectionManager} for a receipt, which confirms that the sent bytes
   * have reached its host. Passing them to the local kernel is not enough: it discards them if the
   * socket is closed with unread input, or if the container ends.
   */
  @Override
  public boolean drain() {
    checkOpen();
    boolean drained = true;
    for (Connection link : openLinks) {
      if (!link.flush()) {
        drained = false;
      } else if (link.unconfirmed()) {
        party.checkFault();
        drained = false;
        long bytes = link.takeReceiptToAskFor();
        if (bytes > 0) {
          switchboard.call(party, link.lane(), link.peer(), addresses.get(link.peer()), bytes);
        }
      }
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
      Connection link = link(LANES.get(i), peer);
      evidence = link == null ? party.line(LANES.get(i), peer).failure() : link.breakage();
    }
    if (evidence == null) {
      return Optional.empty();
    }
    boolean spent = true;
    for (Lane lane : LANES) {
      // Check in this order: once a slot is no longer pending, its channel is visible.
      spent &= !party.line(lane, peer).isPending();
      Connection link = link(lane, peer);
      spent &= link == null || link.isSpent();
    }
    return spent ? Optional.of(evidence) : Optional.empty();
  }

  @Override
  public void close() {
    // Each step is idempotent, so a second close can finish one that ran out of heap.
    closed = true;
    if (arena.scope().isAlive()) {
      switchboard.remove(party);
      arena.close();
    }
  }

  private @Nullable Connection link(Lane lane, int peer) {
    checkOpen();
    Connection link = links[TcpGroup.index(lane, peer)];
    return link != null ? link : adopt(lane, peer);
  }

  private @Nullable Connection adopt(Lane lane, int peer) {
    ConnectionSlot line = party.line(lane, peer);
    TcpChannel wire = line.wire();
    if (wire == null) {
      return null;
    }
    Connection link = new Connection(lane, peer, line, wire, arena, views);
    links[TcpGroup.index(lane, peer)] = link;
    openLinks.add(link);
    return link;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the tcp transport is closed");
    }
  }
}
