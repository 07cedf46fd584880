package io.ccl.backend.aeron;

import io.ccl.spi.Lane;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.IntPredicate;

/** One group's channels over UDP, and its exchange of {@link SetupMessage}s. */
final class UdpGroupChannels implements GroupChannels, SetupSocket.Reader {
  private static final long MIN_ASK_NANOS = 1_000_000;
  private static final long MAX_ASK_NANOS = 50_000_000;

  /**
   * How many times to announce a close. A rank that has closed sends no receipts, so only this
   * message ends a peer's wait promptly.
   */
  private static final int CLOSE_REPEATS = 4;

  private final AeronNode node;
  private final SetupSocket setupSocket;
  private final GroupIds ids;
  private final int rank;
  private final List<UdpAddress> peers;
  private final List<String> channels;
  private final List<InboundStream> inbounds;
  private final long silenceNanos;
  private final AtomicLongArray arrived;
  private final AtomicLongArray heardNanos;
  private final AtomicIntegerArray left;
  private final long[] askedNanos;
  private final long[] askIntervalNanos;

  UdpGroupChannels(
      AeronNode node,
      SetupSocket setupSocket,
      GroupIds ids,
      int rank,
      List<UdpAddress> peers,
      List<String> channels,
      List<InboundStream> inbounds,
      Duration silence) {
    this.node = node;
    this.setupSocket = setupSocket;
    this.ids = ids;
    this.rank = rank;
    this.peers = peers;
    this.channels = channels;
    this.inbounds = inbounds;
    this.silenceNanos = silence.toNanos();
    this.arrived = new AtomicLongArray(inbounds.size());
    this.heardNanos = new AtomicLongArray(peers.size());
    this.left = new AtomicIntegerArray(peers.size());
    this.askedNanos = new long[inbounds.size()];
    this.askIntervalNanos = new long[inbounds.size()];
  }

  @Override
  public DriverClient client(int peer) {
    return node.own();
  }

  @Override
  public String channel(int peer) {
    return channels.get(peer);
  }

  @Override
  public void announceStream(int peer) {
    send(SetupMessage.Type.OPENING, Lane.COLLECTIVE, peer, 0);
  }

  @Override
  public boolean hasArrived(Lane lane, int peer, long position) {
    int index = GroupIds.index(lane, peer);
    if (arrived.get(index) >= position || hasLeft(peer)) {
      askIntervalNanos[index] = 0;
      return true;
    }
    long now = System.nanoTime();
    long interval = askIntervalNanos[index];
    if (interval == 0) {
      heardNanos.set(peer, now);
    }
    if (interval == 0 || now - askedNanos[index] > interval) {
      askedNanos[index] = now;
      askIntervalNanos[index] = Math.clamp(2 * interval, MIN_ASK_NANOS, MAX_ASK_NANOS);
      send(SetupMessage.Type.RECEIPT_REQUEST, lane, peer, 0);
    }
    return now - heardNanos.get(peer) > silenceNanos;
  }

  @Override
  public boolean hasLeft(int peer) {
    return left.get(peer) != 0;
  }

  @Override
  public void close(IntPredicate sentToThisRank) {
    setupSocket.remove(ids.group());
    for (int round = 0; round < CLOSE_REPEATS; round++) {
      for (int peer = 0; peer < peers.size(); peer++) {
        if (peer != rank && !hasLeft(peer) && (round == 0 || sentToThisRank.test(peer))) {
          send(SetupMessage.Type.CLOSED, Lane.COLLECTIVE, peer, 0);
        }
      }
    }
  }

  @Override
  public boolean read(byte[] datagram) {
    SetupMessage message = SetupMessage.decode(datagram, ids).orElse(null);
    if (message == null
        || message.to() != rank
        || message.from() < 0
        || message.from() >= peers.size()) {
      return false;
    }
    int index = GroupIds.index(message.lane(), message.from());
    heardNanos.set(message.from(), System.nanoTime());
    switch (message.type()) {
      case OPENING -> node.runUntilIdle();
      case RECEIPT_REQUEST -> {
        node.runUntilIdle();
        send(
            SetupMessage.Type.RECEIPT,
            message.lane(),
            message.from(),
            inbounds.get(index).arrivedPosition());
      }
      case RECEIPT -> arrived.accumulateAndGet(index, message.position(), Math::max);
      case CLOSED -> left.set(message.from(), 1);
    }
    return message.type() == SetupMessage.Type.OPENING;
  }

  private void send(SetupMessage.Type type, Lane lane, int peer, long position) {
    setupSocket.send(
        new SetupMessage(type, lane, rank, peer, position).encode(ids),
        peers.get(peer).setupAddress());
  }
}
