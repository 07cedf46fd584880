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
  private static final int GOODBYES = 4;

  private final AeronNode hub;
  private final SetupSocket postbox;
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
      AeronNode hub,
      SetupSocket postbox,
      GroupIds ids,
      int rank,
      List<UdpAddress> peers,
      List<String> channels,
      List<InboundStream> inbounds,
      Duration silence) {
    this.hub = hub;
    this.postbox = postbox;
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
    return hub.own();
  }

  @Override
  public String channel(int peer) {
    return channels.get(peer);
  }

  @Override
  public void knock(int peer) {
    send(SetupMessage.Type.KNOCK, Lane.COLLECTIVE, peer, 0);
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
      send(SetupMessage.Type.ASK, lane, peer, 0);
    }
    return now - heardNanos.get(peer) > silenceNanos;
  }

  @Override
  public boolean hasLeft(int peer) {
    return left.get(peer) != 0;
  }

  @Override
  public void close(IntPredicate sentToThisRank) {
    postbox.remove(ids.group());
    for (int round = 0; round < GOODBYES; round++) {
      for (int peer = 0; peer < peers.size(); peer++) {
        if (peer != rank && !hasLeft(peer) && (round == 0 || sentToThisRank.test(peer))) {
          send(SetupMessage.Type.GOODBYE, Lane.COLLECTIVE, peer, 0);
        }
      }
    }
  }

  @Override
  public boolean read(byte[] datagram) {
    SetupMessage note = SetupMessage.decode(datagram, ids).orElse(null);
    if (note == null || note.to() != rank || note.from() < 0 || note.from() >= peers.size()) {
      return false;
    }
    int index = GroupIds.index(note.lane(), note.from());
    heardNanos.set(note.from(), System.nanoTime());
    switch (note.type()) {
      case KNOCK -> hub.settle();
      case ASK -> {
        hub.settle();
        send(
            SetupMessage.Type.RECEIPT,
            note.lane(),
            note.from(),
            inbounds.get(index).arrivedPosition());
      }
      case RECEIPT -> arrived.accumulateAndGet(index, note.position(), Math::max);
      case GOODBYE -> left.set(note.from(), 1);
    }
    return note.type() == SetupMessage.Type.KNOCK;
  }

  private void send(SetupMessage.Type type, Lane lane, int peer, long position) {
    postbox.send(
        new SetupMessage(type, lane, rank, peer, position).encode(ids), peers.get(peer).postbox());
  }
}
