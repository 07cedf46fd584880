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

  private final ConnectionManager manager;
  private final TcpGroup group;
  private final List<InetSocketAddress> addresses;
  private final Arena arena = Arena.ofShared();
  private final BufferViews views = new BufferViews();
  private final @Nullable Connection[] connections;
  private final List<Connection> openConnections = new ArrayList<>();
  private final boolean secure;
  private boolean closed;

  TcpTransport(ConnectionManager manager, TcpGroup group, List<InetSocketAddress> addresses) {
    this.manager = manager;
    this.group = group;
    this.addresses = addresses;
    this.connections = new Connection[LANES.size() * group.size()];
    this.secure = group.tls() != null;
  }

  @Override
  public String name() {
    return secure ? "tcp+tls" : TcpBackend.NAME;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    Connection connection = connection(lane, peer);
    if (connection != null) {
      return connection.send(stamp, source, offset, bytes);
    }
    group.checkFault();
    if (group.slot(lane, peer).startDialing()) {
      manager.startHandshake(group, lane, peer, addresses.get(peer), 0);
    }
    return 0;
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    Connection connection = connection(lane, peer);
    if (connection != null) {
      return connection.receive(sink);
    }
    group.checkFault();
    return 0;
  }

  @Override
  public boolean flush(Lane lane) {
    checkOpen();
    boolean flushed = true;
    // Only TLS buffers: without it, bytes are reported as taken only once the kernel has them.
    for (int i = 0; secure && i < openConnections.size(); i++) {
      Connection connection = openConnections.get(i);
      flushed &= connection.lane() != lane || connection.flush();
    }
    return flushed;
  }

  @Override
  public boolean flush(Lane lane, int peer) {
    Connection connection = connection(lane, peer);
    return connection == null || connection.flush();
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
    for (Connection connection : openConnections) {
      if (!connection.flush()) {
        drained = false;
      } else if (connection.unconfirmed()) {
        group.checkFault();
        drained = false;
        long bytes = connection.nextReceiptRequest();
        if (bytes > 0) {
          manager.startHandshake(
              group, connection.lane(), connection.peer(), addresses.get(connection.peer()), bytes);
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
      Connection connection = connection(LANES.get(i), peer);
      evidence =
          connection == null ? group.slot(LANES.get(i), peer).failure() : connection.failure();
    }
    if (evidence == null) {
      return Optional.empty();
    }
    boolean exhausted = true;
    for (Lane lane : LANES) {
      // Check in this order: once a slot is no longer pending, its channel is visible.
      exhausted &= !group.slot(lane, peer).isPending();
      Connection connection = connection(lane, peer);
      exhausted &= connection == null || connection.isExhausted();
    }
    return exhausted ? Optional.of(evidence) : Optional.empty();
  }

  @Override
  public void close() {
    // Each step is idempotent, so a second close can finish one that ran out of heap.
    closed = true;
    if (arena.scope().isAlive()) {
      manager.remove(group);
      arena.close();
    }
  }

  private @Nullable Connection connection(Lane lane, int peer) {
    checkOpen();
    Connection connection = connections[TcpGroup.index(lane, peer)];
    return connection != null ? connection : adopt(lane, peer);
  }

  private @Nullable Connection adopt(Lane lane, int peer) {
    ConnectionSlot slot = group.slot(lane, peer);
    TcpChannel channel = slot.channel();
    if (channel == null) {
      return null;
    }
    Connection connection = new Connection(lane, peer, slot, channel, arena, views);
    connections[TcpGroup.index(lane, peer)] = connection;
    openConnections.add(connection);
    return connection;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the tcp transport is closed");
    }
  }
}
