package io.ccl.runtime.net;

import static io.ccl.runtime.net.ReliableStream.CLOSING;
import static io.ccl.runtime.net.ReliableStream.EXPELLED;
import static io.ccl.runtime.net.ReliableStream.HEARTBEAT;
import static io.ccl.runtime.net.ReliableStream.MESSAGE;
import static io.ccl.runtime.net.ReliableStream.RESUME;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.ServerSocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The plane of processes: TCP links, made on demand, and one thread that serves them.
 *
 * <p>A link that ends without a goodbye proves nothing, since a proxy or a firewall may have ended
 * it. The rank calls again, and a {@link ReliableStream} repeats what was lost. Only a port that
 * refuses the call proves that the process is gone. Even that proves nothing once the others may
 * have shrunk without this rank, because the port's owner may have gone on and finished; it counts
 * again when that rank is next heard from.
 */
public final class SocketControlPlane implements ControlPlane, ControlReactor.Handler {
  /** The higher of two ranks that watch each other calls first, which spares a second link. */
  private static final long LOWER_RANK_DELAY = MILLISECONDS.toNanos(250);

  /** How long another host must go on refusing calls, since a proxy that restarts does so too. */
  private static final long CONFIRM_REFUSAL = MILLISECONDS.toNanos(400);

  private static final long CALL_AGAIN = MILLISECONDS.toNanos(20);
  private static final long AWAIT_END_OF_LINKS = MILLISECONDS.toNanos(300);
  private static final long AWAIT_REPLY_TO_CLOSING = SECONDS.toNanos(1);
  private static final long AWAIT_UNSENT = SECONDS.toNanos(5);

  /** On how many new links a closing rank repeats its last notes, if none is acknowledged. */
  private static final int MOST_CLOSING_ATTEMPTS = 3;

  private final HeapReserve reserve = new HeapReserve();
  private final ControlLock lock = new ControlLock(this::outOfMemory);
  private final Map<Integer, ControlPeer> peers = new HashMap<>();
  private final Map<ControlConnection, ControlPeer> calls = new HashMap<>();
  private final int rank;
  private final List<InetSocketAddress> addresses;
  private final byte[] key;
  private final long silenceNanos;
  private final long riskyPauseNanos;
  private final long beatNanos;
  private final ControlReactor reactor;
  private final Thread thread;
  private @Nullable Listener listener;
  private @Nullable ControlMessage lastMessage;
  private long lastCommunicator;
  private byte[] lastFrame = {};
  private long turnAt = System.nanoTime();
  private long beatAt;
  private long doubtUntil = turnAt;
  private boolean mayBeLeftBehind;

  /** Whether an error struck in the middle of work on a link, which may hold half a frame. */
  private boolean linksAreSuspect;

  private volatile boolean closing;
  private boolean closesPatiently;
  private volatile long closingAt;

  /**
   * Takes over the socket that this rank's address names.
   *
   * @param patienceNanos how long the others wait for this rank before they may go on without it
   */
  public SocketControlPlane(
      int rank,
      List<InetSocketAddress> addresses,
      ServerSocketChannel socket,
      byte[] key,
      long silenceNanos,
      long patienceNanos)
      throws IOException {
    this.rank = rank;
    this.addresses = addresses;
    this.key = key;
    this.silenceNanos = silenceNanos;
    this.riskyPauseNanos = Math.min(silenceNanos, patienceNanos);
    this.beatNanos = Math.clamp(riskyPauseNanos / 20, MILLISECONDS.toNanos(1), SECONDS.toNanos(3));
    this.beatAt = turnAt - beatNanos;
    this.reactor = new ControlReactor(rank, true);
    reactor.listen(socket, key);
    this.thread = Thread.ofPlatform().name("ccl-control-" + rank).daemon().unstarted(this::serve);
  }

  @Override
  public ControlLock lock() {
    return lock;
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    thread.start();
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A note for many ranks is encoded once.
  public void send(int to, long communicator, ControlMessage message) {
    if (to == rank) {
      lock.later(() -> listener().received(rank, communicator, message));
    } else if (!closing) {
      if (message != lastMessage || communicator != lastCommunicator) {
        lastFrame =
            ControlCodec.write(message, new Encoder().tag(MESSAGE).int64(communicator)).toBytes();
        lastMessage = message;
        lastCommunicator = communicator;
      }
      ControlPeer peer = peer(to);
      if (peer.needsCall() && !peer.messages.hasUnacknowledged()) {
        peer.callAt = System.nanoTime();
        reactor.wake();
      }
      if (!peer.isGone()) {
        byte[] frame = lastFrame;
        write(() -> peer.messages.send(frame));
      }
    }
  }

  @Override
  public void watch(int other) {
    if (other != rank && !closing && !peers.containsKey(other)) {
      peer(other);
      reactor.wake();
    }
  }

  @Override
  public void expel(int other) {
    ControlPeer peer = peer(other);
    peer.lost = true;
    if (!peer.expelled) {
      peer.expelled = true;
      peer.messages.clear();
      write(() -> peer.links.forEach(link -> link.send(new byte[] {EXPELLED})));
    }
  }

  @Override
  public Optional<String> lastingShortage() {
    return reactor.lastingShortage();
  }

  @Override
  public <V> Optional<V> shared(long communicator, Object key, Class<V> type, Supplier<V> factory) {
    return Optional.empty();
  }

  @Override
  public void unshare(long communicator) {}

  @Override
  public void close(boolean patient) {
    lock.enter();
    try {
      if (!closing) {
        closingAt = System.nanoTime();
        closing = true;
        closesPatiently = patient;
        reactor.wake();
        write(
            () ->
                peers.values().forEach(each -> each.links.forEach(SocketControlPlane::sayClosing)));
      }
    } finally {
      lock.exit();
    }
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public void opened(ControlConnection link) {
    ControlPeer called = calls.remove(link);
    if (called != null) {
      called.call = null;
    }
    if (link.peer() >= addresses.size() || link.peer() == rank) {
      link.reset();
      return;
    }
    if (called != null && called.rank != link.peer()) {
      died(called, "another rank has its port");
    }
    ControlPeer peer = peer(link.peer());
    peer.heardAt = System.nanoTime();
    peer.breakage = null;
    peer.refusedAt = null;
    peer.links.add(link);
    // A rank that is closing may have called only to learn that its last notes have arrived.
    peer.messages.sendHeartbeat(link);
    if (!peer.lost) {
      peer.messages.resumeOn(link);
    }
    if (peer.expelled) {
      link.send(new byte[] {EXPELLED});
    }
    if (closing) {
      closingAt = System.nanoTime();
      sayClosing(link);
      if (++peer.closingAttempts == MOST_CLOSING_ATTEMPTS) {
        peer.messages.clear();
      }
    }
  }

  @Override
  public void received(ControlConnection link, byte[] payload) {
    ControlPeer peer = peer(link.peer());
    peer.heardAt = System.nanoTime();
    peer.doubted &= peer.heardAt - doubtUntil < 0;
    try {
      if (!peer.lost) {
        read(peer, link, payload);
      }
    } catch (ProtocolException e) {
      // Its MAC was right, so a new link would only bring the same frame again.
      lose(peer, silent("is cut off: it broke the control protocol (" + e.getMessage() + ")"));
    }
  }

  private void read(ControlPeer peer, ControlConnection link, byte[] payload)
      throws ProtocolException {
    Decoder in = new Decoder(payload);
    switch (in.tag()) {
      case MESSAGE -> {
        long communicator = in.int64();
        ControlMessage message = in.whole(ControlCodec.read(in));
        peer.messages.received(
            link,
            payload.length,
            () -> tell(() -> listener().received(peer.rank, communicator, message)));
      }
      case HEARTBEAT -> peer.messages.acknowledged(in.int64());
      case RESUME -> peer.messages.resumed(link, in.int64());
      case CLOSING -> {
        peer.setEvidence(PeerLoss.CLOSED);
        peer.messages.sendHeartbeat(link);
      }
      case EXPELLED -> lose(peer, silent("went on without this rank, which was paused or cut off"));
      default -> throw new ProtocolException("a frame is of an unknown kind");
    }
  }

  @Override
  public void ended(ControlConnection link, @Nullable IOException cause) {
    ControlPeer called = calls.remove(link);
    if (called != null) {
      called.call = null;
      callFailed(called, cause);
      return;
    }
    ControlPeer peer = link.hasOpened() ? peers.get(link.peer()) : null;
    if (peer != null && peer.links.contains(link)) {
      peer.broke(link, cause == null ? "it was closed" : String.valueOf(cause.getMessage()));
      if (!peer.isGone() && !peer.links.isEmpty()) {
        peer.messages.resumeOn(peer.links.getLast());
      }
    }
  }

  /**
   * Runs until the plane is closed. No error ends it, or the peers would take the rank for dead.
   */
  private void serve() {
    while (true) {
      try {
        // Nothing of ccl's interrupts this thread, and a set flag would end every select at once.
        Thread.interrupted();
        long pause = turn();
        if (pause < 0) {
          break;
        }
        reactor.await(pause);
      } catch (Throwable e) {
        recoverFrom(e);
        if (closing && System.nanoTime() - closingAt > AWAIT_UNSENT) {
          break;
        }
        LockSupport.parkNanos(ControlLock.RETRY_NANOS);
      }
    }
    lock.enter();
    try {
      reserve.release();
      reactor.close();
    } finally {
      lock.exit();
    }
  }

  /** Waits out a full heap, and fails the rank's communicators for anything else. */
  private void recoverFrom(Throwable cause) {
    lock.enter();
    try {
      try {
        linksAreSuspect = true;
        reserve.release();
        if (!(cause instanceof VirtualMachineError)) {
          listener().broke(cause);
        }
      } finally {
        lock.exit();
      }
    } catch (Throwable another) {
      // A queued task threw. The next turn goes on with the rest.
    }
  }

  private void outOfMemory() {
    reserve.release();
    if (!Thread.currentThread().equals(thread)) {
      reactor.wake();
    }
  }

  /** Writes to links. If that is cut short, the plane's thread replaces them. */
  private void write(Runnable writes) {
    try {
      writes.run();
    } catch (VirtualMachineError e) {
      linksAreSuspect = true;
      outOfMemory();
      throw e;
    }
  }

  private void replaceLinks() {
    reactor.resetLinks();
    calls.clear();
    for (ControlPeer peer : peers.values()) {
      peer.call = null;
      while (!peer.links.isEmpty()) {
        peer.broke(peer.links.getLast(), "this rank ran out of memory");
      }
    }
    linksAreSuspect = false;
  }

  /** Serves sockets and timers, and returns the time until the next timer, or -1 at the end. */
  private long turn() {
    lock.enter();
    try {
      allowForOwnPause();
      if (linksAreSuspect) {
        replaceLinks();
      }
      reactor.dispatch(this);
      lock.deliver();
      long now = System.nanoTime();
      boolean beat = now - beatAt >= beatNanos;
      if (beat) {
        beatAt = now;
        reserve.refill();
      }
      long pause = beatAt + beatNanos - now;
      for (ControlPeer peer : peers.values()) {
        for (ControlConnection link : peer.links) {
          if (beat && !peer.isGone() && !link.hasUnsent()) {
            peer.messages.sendHeartbeat(link);
          }
        }
        pause = Math.min(pause, tend(peer, now));
      }
      if (!lock.deliver() || linksAreSuspect) {
        pause = Math.min(pause, ControlLock.RETRY_NANOS);
      }
      if (closing) {
        return isDoneClosing(now) ? -1 : Math.min(pause, CALL_AGAIN);
      }
      return pause;
    } finally {
      lock.exit();
    }
  }

  /** Time in which this process did not run is no one else's silence. */
  private void allowForOwnPause() {
    long now = System.nanoTime();
    long gap = now - turnAt;
    turnAt = now;
    if (gap > 2 * beatNanos) {
      for (ControlPeer peer : peers.values()) {
        peer.heardAt += Math.min(gap, now - peer.heardAt);
        peer.evidenceAt = now;
      }
    }
    if (gap > riskyPauseNanos - beatNanos) {
      // What arrives at first was sent during the pause.
      doubtUntil = now + riskyPauseNanos;
      mayBeLeftBehind = true;
      peers.values().forEach(peer -> peer.doubted = true);
    }
  }

  /** Acts on a contact's timers, and returns the time until its next. */
  private long tend(ControlPeer peer, long now) {
    if (peer.lost) {
      return Long.MAX_VALUE;
    }
    if (peer.evidence != null) {
      if (peer.links.isEmpty() || now - peer.evidenceAt > AWAIT_END_OF_LINKS) {
        lose(peer, peer.evidence);
      }
      return CALL_AGAIN;
    }
    if (now - peer.heardAt - beatNanos > silenceNanos) {
      lose(peer, silent(explainSilence(peer)));
    } else if (peer.needsCall() && (!closing || peer.messages.hasUnacknowledged())) {
      if (now - peer.callAt >= 0) {
        call(peer, now);
      }
      return Math.max(0, peer.callAt - now);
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
    return ("has been silent for " + Warnings.words(silenceNanos) + " (CCL_HEARTBEAT_TIMEOUT): ")
        + lastingShortage().map(shortage -> "job rank " + rank + " " + shortage).orElse(why);
  }

  private void call(ControlPeer peer, long now) {
    peer.callAt = now + CALL_AGAIN;
    try {
      peer.call = reactor.call(addresses.get(peer.rank), key);
      calls.put(peer.call, peer);
    } catch (IOException e) {
      callFailed(peer, e);
    }
  }

  private void callFailed(ControlPeer peer, @Nullable IOException cause) {
    // A call is given up long before the system would time it out, so this is a refusal.
    boolean refused = cause instanceof ConnectException;
    if (refused || cause instanceof ProtocolException) {
      long now = System.nanoTime();
      peer.refusedAt = Objects.requireNonNullElse(peer.refusedAt, now);
      InetAddress host = addresses.get(peer.rank).getAddress();
      if (closing
          || host.equals(addresses.get(rank).getAddress())
          || now - peer.refusedAt >= Math.min(CONFIRM_REFUSAL, riskyPauseNanos / 4)) {
        died(peer, refused ? "its port is closed" : "another program has its port");
      }
    }
  }

  private void died(ControlPeer peer, String evidence) {
    boolean wasOutOfTouch = System.nanoTime() - peer.heardAt > riskyPauseNanos - beatNanos;
    peer.setEvidence(
        peer.doubted || wasOutOfTouch
            ? silent("went away while this rank was paused or out of touch")
            : new PeerLoss(PeerLoss.Kind.DIED, "died: " + evidence));
  }

  private void lose(ControlPeer peer, PeerLoss loss) {
    if (!loss.isCertain()) {
      mayBeLeftBehind = true;
      peers
          .values()
          .forEach(other -> other.doubted |= other.links.isEmpty() && other.breakage == null);
    }
    tell(() -> listener().lost(peer.rank, loss));
    peer.lost = true;
    peer.messages.clear();
  }

  private void tell(Runnable delivery) {
    if (!closing) {
      lock.later(delivery);
    }
  }

  private boolean isDoneClosing(long now) {
    for (ControlPeer peer : peers.values()) {
      boolean unanswered = !peer.lost && !peer.links.isEmpty();
      boolean awaited =
          now - closingAt < AWAIT_UNSENT || (closesPatiently && peer.isAwaitingHandshake());
      if ((peer.hasUnsent() && awaited)
          || (unanswered && now - closingAt < AWAIT_REPLY_TO_CLOSING)) {
        return false;
      }
    }
    return true;
  }

  private ControlPeer peer(int other) {
    ControlPeer peer = peers.get(other);
    if (peer == null) {
      long now = System.nanoTime();
      peer = new ControlPeer(other, now, other < rank ? now : now + LOWER_RANK_DELAY);
      peer.doubted = mayBeLeftBehind;
      peers.put(other, peer);
    }
    return peer;
  }

  private Listener listener() {
    return Objects.requireNonNull(listener);
  }

  private static void sayClosing(ControlConnection link) {
    link.send(new byte[] {CLOSING});
    link.finish();
  }

  private static PeerLoss silent(String what) {
    return new PeerLoss(PeerLoss.Kind.SILENT, what);
  }
}
