package io.ccl.runtime.net;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one rank connected to its peers, and decides when a peer is gone. It is a state machine:
 * the sockets and the clock are given to it, and it runs under the {@link ControlLock}.
 *
 * <p>A connection that ends proves nothing, since a proxy or a firewall may have ended it. The rank
 * connects again, and a {@link ReliableStream} resends what was lost. A peer is <em>closed</em> if
 * it says so, <em>dead</em> if its port refuses connections, and <em>silent</em> if it sends no
 * heartbeats. If this rank was paused or cut off, its peers may have shrunk without it and
 * finished. So until it hears from a peer again, it treats that peer's closed port as silence.
 */
public final class FailureDetector implements ControlReactor.Handler {
  /** What {@link #tick} returns once closing is complete. */
  public static final long CLOSED = -1;

  /** Lets the higher of two ranks that watch each other connect first, to save a connection. */
  private static final long LOWER_RANK_DELAY = MILLISECONDS.toNanos(250);

  /** How long another host must keep refusing connections, since a restarting proxy does so too. */
  private static final long CONFIRM_REFUSAL = MILLISECONDS.toNanos(400);

  private static final long RECONNECT_DELAY = MILLISECONDS.toNanos(20);
  private static final long AWAIT_END_OF_LINKS = MILLISECONDS.toNanos(300);
  private static final long AWAIT_REPLY_TO_CLOSING = SECONDS.toNanos(1);
  private static final long AWAIT_UNSENT = SECONDS.toNanos(5);

  /** On how many new connections a closing rank resends messages that are not acknowledged. */
  private static final int MOST_CLOSING_ATTEMPTS = 3;

  /**
   * One rank's settings.
   *
   * @param silenceNanos the heartbeat timeout
   * @param patienceNanos how long a shrink waits for a living rank before leaving it out
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  public record Config(
      int rank, AddressBook addresses, byte[] key, long silenceNanos, long patienceNanos) {}

  private final Map<Integer, ControlPeer> peers = new HashMap<>();
  private final Map<ControlConnection, ControlPeer> connecting = new HashMap<>();
  private final Config config;
  private final int rank;
  private final ControlSockets sockets;
  private final ControlLock lock;
  private final LongSupplier clock;

  /** A rank that is not heard for this long may be left out of a shrink. */
  private final long riskyPauseNanos;

  private final long heartbeatNanos;
  private ControlPlane.@Nullable Listener listener;
  private ControlReactor.@Nullable Handler guests;
  private @Nullable ControlMessage lastMessage;
  private long lastCommunicator;
  private byte[] lastFrame = {};
  private long tickAt;
  private long heartbeatAt;

  /** Only a frame that arrives after this time shows that its sender has not left this rank out. */
  private long doubtUntil;

  /** Whether this rank has been paused, or has lost a peer that may still be running. */
  private boolean mayBeLeftBehind;

  /** Whether an error cut short the work on a connection, which may now hold half a frame. */
  private boolean linksAreSuspect;

  private volatile boolean closing;
  private boolean awaitsPausedPeers;
  private volatile long closingAt;

  public FailureDetector(
      Config config, ControlSockets sockets, ControlLock lock, LongSupplier clock) {
    this.config = config;
    this.rank = config.rank;
    this.sockets = sockets;
    this.lock = lock;
    this.clock = clock;
    this.riskyPauseNanos = Math.min(config.silenceNanos, config.patienceNanos);
    this.heartbeatNanos =
        Math.clamp(riskyPauseNanos / 20, MILLISECONDS.toNanos(1), SECONDS.toNanos(3));
    this.tickAt = now();
    this.doubtUntil = tickAt;
    this.heartbeatAt = tickAt - heartbeatNanos;
  }

  public void start(ControlPlane.Listener listener) {
    this.listener = listener;
  }

  @SuppressWarnings("ReferenceEquality") // A message for many ranks is encoded once.
  public void send(int to, long communicator, ControlMessage message) {
    if (to == rank) {
      lock.later(() -> listener().received(rank, communicator, message));
    } else if (!closing && config.addresses.has(to)) {
      if (message != lastMessage || communicator != lastCommunicator) {
        Encoder header = new Encoder().tag(ReliableStream.MESSAGE).int64(communicator);
        lastFrame = ControlCodec.write(message, header).toBytes();
        lastMessage = message;
        lastCommunicator = communicator;
      }
      ControlPeer peer = peer(to);
      if (peer.needsConnection() && !peer.stream.hasUnacknowledged()) {
        peer.connectAt = now();
        sockets.wake();
      }
      if (!peer.isGone()) {
        byte[] frame = lastFrame;
        write(() -> peer.stream.send(frame));
      }
    }
  }

  public void watch(int other) {
    if (other != rank && !closing && !peers.containsKey(other) && config.addresses.has(other)) {
      peer(other);
      sockets.wake();
    }
  }

  public void expel(int other) {
    ControlPeer peer = peer(other);
    peer.lost = true;
    if (!peer.expelled) {
      peer.expelled = true;
      peer.stream.clear();
      write(() -> peer.links.forEach(link -> link.send(new byte[] {ReliableStream.EXPELLED})));
    }
  }

  /** Closes the connections to a rank that the address book no longer has. */
  public void forget(int other) {
    ControlPeer peer = peers.remove(other);
    if (peer != null) {
      if (peer.attempt != null) {
        connecting.remove(peer.attempt);
        peer.attempt.close();
      }
      peer.links.forEach(FailureDetector::turnAway);
    }
  }

  /** The rank must not take this one's later exit for a death, and go on alone. */
  private static void turnAway(ControlConnection link) {
    link.send(new byte[] {ReliableStream.EXPELLED});
    link.close();
  }

  public void serveGuests(ControlReactor.Handler handler) {
    guests = handler;
  }

  /** Starts an orderly close, which is complete when {@link #tick} returns {@link #CLOSED}. */
  public void beginClose(boolean awaitPausedPeers) {
    if (!closing) {
      closingAt = now();
      closing = true;
      awaitsPausedPeers = awaitPausedPeers;
      sockets.wake();
      write(() -> peers.values().forEach(peer -> peer.links.forEach(this::sendClosing)));
    }
  }

  /** Handles socket events and timers, and returns the time until the next timer is due. */
  public long tick() {
    allowForOwnPause();
    if (linksAreSuspect) {
      replaceLinks();
    }
    sockets.dispatch(this);
    lock.deliver();
    long now = now();
    boolean heartbeatIsDue = now - heartbeatAt >= heartbeatNanos;
    heartbeatAt = heartbeatIsDue ? now : heartbeatAt;
    long next = heartbeatAt + heartbeatNanos - now;
    for (ControlPeer peer : peers.values()) {
      for (ControlConnection link : peer.links) {
        if (heartbeatIsDue && !peer.isGone() && !link.hasUnsent()) {
          peer.stream.sendHeartbeat(link);
        }
      }
      next = Math.min(next, runTimers(peer, now));
    }
    if (!lock.deliver() || linksAreSuspect) {
      next = Math.min(next, ControlLock.RETRY_NANOS);
    }
    if (closing) {
      return isDoneClosing(now) ? CLOSED : Math.min(next, RECONNECT_DELAY);
    }
    return next;
  }

  /** Takes what a tick threw. A full heap is waited out; anything else fails this rank. */
  void tickFailed(Throwable cause) {
    linksAreSuspect = true;
    if (!(cause instanceof VirtualMachineError)) {
      listener().abort(cause);
    }
  }

  /** Returns when heartbeats were last sent. */
  long heartbeatAt() {
    return heartbeatAt;
  }

  /** Returns whether a close has used up its time. It needs no lock. */
  boolean isCloseOverdue() {
    return closing && now() - closingAt > AWAIT_UNSENT;
  }

  @Override
  public void opened(ControlConnection link) {
    if (link.isGuest()) {
      Objects.requireNonNull(guests).opened(link);
      return;
    }
    ControlPeer expected = endAttempt(link);
    if (expected != null && expected.rank != link.peer()) {
      died(expected, "another rank has its port");
    }
    if (link.peer() == rank || link.peer() >= config.addresses.nextJobRank()) {
      // A newcomer tries again until this rank has learnt of its admission.
      link.reset();
      return;
    }
    if (!config.addresses.has(link.peer())) {
      turnAway(link);
      return;
    }
    ControlPeer peer = peer(link.peer());
    peer.heardAt = now();
    peer.breakage = null;
    peer.refusedAt = null;
    peer.links.add(link);
    // A rank that is closing may have connected only to learn that its last messages arrived.
    peer.stream.sendHeartbeat(link);
    if (!peer.lost) {
      peer.stream.resumeOn(link);
    }
    if (peer.expelled) {
      link.send(new byte[] {ReliableStream.EXPELLED});
    }
    if (closing) {
      closingAt = now();
      sendClosing(link);
      if (++peer.closingAttempts == MOST_CLOSING_ATTEMPTS) {
        peer.stream.clear();
      }
    }
  }

  @Override
  public void received(ControlConnection link, byte[] payload) throws ProtocolException {
    if (link.isGuest()) {
      if (closing) {
        link.close();
      } else {
        Objects.requireNonNull(guests).received(link, payload);
      }
      return;
    }
    ControlPeer peer = peer(link.peer());
    peer.heardAt = now();
    peer.doubted &= peer.heardAt - doubtUntil < 0;
    try {
      if (!peer.lost) {
        read(peer, link, payload);
      }
    } catch (ProtocolException e) {
      // Its MAC was right, so a new connection would only bring the same frame again.
      lose(peer, silent("is cut off: it broke the control protocol (" + e.getMessage() + ")"));
    }
  }

  private void read(ControlPeer peer, ControlConnection link, byte[] payload)
      throws ProtocolException {
    Decoder in = new Decoder(payload);
    switch (in.tag()) {
      case ReliableStream.MESSAGE -> {
        long communicator = in.int64();
        ControlMessage message = in.whole(ControlCodec.read(in));
        Runnable delivery = () -> listener().received(peer.rank, communicator, message);
        peer.stream.received(link, payload.length, () -> deliverUnlessClosing(delivery));
      }
      case ReliableStream.HEARTBEAT -> peer.stream.acknowledged(in.int64());
      case ReliableStream.RESUME -> peer.stream.resumed(link, in.int64());
      case ReliableStream.CLOSING -> {
        peer.setEvidence(PeerLoss.CLOSED, now());
        peer.stream.sendHeartbeat(link);
      }
      case ReliableStream.EXPELLED -> lose(peer, PeerLoss.expelled(now() - doubtUntil < 0));
      default -> throw new ProtocolException("a frame is of an unknown kind");
    }
  }

  @Override
  public void ended(ControlConnection link, @Nullable IOException cause) {
    if (link.hasOpened() && link.isGuest()) {
      Objects.requireNonNull(guests).ended(link, cause);
      return;
    }
    ControlPeer expected = endAttempt(link);
    if (expected != null) {
      connectFailed(expected, cause);
      return;
    }
    ControlPeer peer = link.hasOpened() ? peers.get(link.peer()) : null;
    if (peer != null && peer.links.contains(link)) {
      peer.broke(link, cause == null ? "it was closed" : String.valueOf(cause.getMessage()));
      if (!peer.isGone() && !peer.links.isEmpty()) {
        peer.stream.resumeOn(peer.links.getLast());
      }
    }
  }

  /** Returns the peer that this rank was trying to reach with a connection, if it was. */
  private @Nullable ControlPeer endAttempt(ControlConnection link) {
    ControlPeer peer = connecting.remove(link);
    if (peer != null) {
      peer.attempt = null;
    }
    return peer;
  }

  /** Writes to connections. If an error cuts that short, the next tick replaces them all. */
  private void write(Runnable writes) {
    try {
      writes.run();
    } catch (VirtualMachineError e) {
      linksAreSuspect = true;
      lock.outOfMemory();
      throw e;
    }
  }

  private void replaceLinks() {
    sockets.resetLinks();
    connecting.clear();
    for (ControlPeer peer : peers.values()) {
      peer.attempt = null;
      while (!peer.links.isEmpty()) {
        peer.broke(peer.links.getLast(), "this rank ran out of memory");
      }
    }
    linksAreSuspect = false;
  }

  /** Extends the peers' heartbeat deadlines by the length of this process's own pause. */
  private void allowForOwnPause() {
    long now = now();
    long gap = now - tickAt;
    tickAt = now;
    if (gap > 2 * heartbeatNanos) {
      for (ControlPeer peer : peers.values()) {
        peer.heardAt += Math.min(gap, now - peer.heardAt);
        peer.evidenceAt = now;
      }
    }
    if (gap > riskyPauseNanos - heartbeatNanos) {
      // Frames that were queued during the pause do not prove that a peer still counts this rank.
      doubtUntil = now + riskyPauseNanos;
      mayBeLeftBehind = true;
      peers.values().forEach(peer -> peer.doubted = true);
    }
  }

  /** Acts on a peer's timers, and returns the time until its next. */
  private long runTimers(ControlPeer peer, long now) {
    if (peer.lost) {
      return Long.MAX_VALUE;
    }
    if (peer.evidence != null) {
      if (peer.links.isEmpty() || now - peer.evidenceAt > AWAIT_END_OF_LINKS) {
        lose(peer, peer.evidence);
      }
      return RECONNECT_DELAY;
    }
    if (now - peer.heardAt - heartbeatNanos > config.silenceNanos) {
      lose(peer, silent(explainSilence(peer)));
    } else if (peer.needsConnection() && (!closing || peer.stream.hasUnacknowledged())) {
      if (now - peer.connectAt >= 0) {
        connect(peer, now);
      }
      return Math.max(0, peer.connectAt - now);
    }
    return Long.MAX_VALUE;
  }

  private String explainSilence(ControlPeer peer) {
    String why =
        peer.breakage == null
            ? "its host is down or cut off, or it is paused"
            : "it is cut off: its connection broke ("
                + peer.breakage
                + ") and could not be made again";
    String time = Warnings.words(config.silenceNanos);
    return ("has been silent for " + time + " (CCL_HEARTBEAT_TIMEOUT): ")
        + sockets.lastingShortage().map(lack -> "job rank " + rank + " " + lack).orElse(why);
  }

  private void connect(ControlPeer peer, long now) {
    peer.connectAt = now + RECONNECT_DELAY;
    try {
      peer.attempt = sockets.call(config.addresses.address(peer.rank), config.key);
      connecting.put(peer.attempt, peer);
    } catch (IOException e) {
      connectFailed(peer, e);
    }
  }

  private void connectFailed(ControlPeer peer, @Nullable IOException cause) {
    // An attempt is given up long before TCP would time out, so this exception means a refusal.
    boolean refused = cause instanceof ConnectException;
    if (refused || cause instanceof ProtocolException) {
      long now = now();
      peer.refusedAt = Objects.requireNonNullElse(peer.refusedAt, now);
      InetAddress host = config.addresses.address(peer.rank).getAddress();
      if (closing
          || host.equals(config.addresses.address(rank).getAddress())
          || now - peer.refusedAt >= Math.min(CONFIRM_REFUSAL, riskyPauseNanos / 4)) {
        died(peer, refused ? "its port is closed" : "another program has its port");
      }
    }
  }

  private void died(ControlPeer peer, String evidence) {
    boolean wasOutOfTouch = now() - peer.heardAt > riskyPauseNanos - heartbeatNanos;
    peer.setEvidence(
        peer.doubted || wasOutOfTouch
            ? silent("went away while this rank was paused or out of touch")
            : new PeerLoss(FailureCause.Kind.DEATH, "died: " + evidence),
        now());
  }

  private void lose(ControlPeer peer, PeerLoss loss) {
    if (!loss.isCertain()) {
      mayBeLeftBehind = true;
      peers.values().forEach(each -> each.doubted |= each.links.isEmpty() && each.breakage == null);
    }
    deliverUnlessClosing(() -> listener().lost(peer.rank, loss));
    peer.lost = true;
    peer.stream.clear();
  }

  private void deliverUnlessClosing(Runnable delivery) {
    if (!closing) {
      lock.later(delivery);
    }
  }

  private boolean isDoneClosing(long now) {
    long waited = now - closingAt;
    for (ControlPeer peer : peers.values()) {
      boolean unanswered = !peer.lost && !peer.links.isEmpty();
      boolean awaited = waited < AWAIT_UNSENT || (awaitsPausedPeers && peer.isAwaitingHandshake());
      if ((peer.hasUnsent() && awaited) || (unanswered && waited < AWAIT_REPLY_TO_CLOSING)) {
        return false;
      }
    }
    return true;
  }

  private ControlPeer peer(int other) {
    ControlPeer peer = peers.get(other);
    if (peer == null) {
      long now = now();
      peer = new ControlPeer(other, now, other < rank ? now : now + LOWER_RANK_DELAY);
      peer.doubted = mayBeLeftBehind;
      peers.put(other, peer);
    }
    return peer;
  }

  private long now() {
    return clock.getAsLong();
  }

  private ControlPlane.Listener listener() {
    return Objects.requireNonNull(listener);
  }

  private void sendClosing(ControlConnection link) {
    link.send(new byte[] {ReliableStream.CLOSING});
    link.finish();
  }

  private static PeerLoss silent(String what) {
    return new PeerLoss(FailureCause.Kind.SILENCE, what);
  }
}
