package io.ccl.runtime.net;

import static io.ccl.runtime.net.ReliableStream.CLOSING;
import static io.ccl.runtime.net.ReliableStream.EXPELLED;
import static io.ccl.runtime.net.ReliableStream.HEARTBEAT;
import static io.ccl.runtime.net.ReliableStream.NOTE;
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
  private static final int MOST_GOODBYES = 3;

  private final HeapReserve reserve = new HeapReserve();
  private final ControlLock monitor = new ControlLock(this::outOfMemory);
  private final Map<Integer, ControlPeer> contacts = new HashMap<>();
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
  private @Nullable ControlMessage lastNote;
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
  public ControlLock monitor() {
    return monitor;
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    thread.start();
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A note for many ranks is encoded once.
  public void send(int to, long communicator, ControlMessage note) {
    if (to == rank) {
      monitor.later(() -> listener().received(rank, communicator, note));
    } else if (!closing) {
      if (note != lastNote || communicator != lastCommunicator) {
        lastFrame = ControlCodec.write(note, new Encoder().tag(NOTE).int64(communicator)).toBytes();
        lastNote = note;
        lastCommunicator = communicator;
      }
      ControlPeer contact = contact(to);
      if (contact.needsCall() && !contact.notes.hasUnacknowledged()) {
        contact.callAt = System.nanoTime();
        reactor.wake();
      }
      if (!contact.isGone()) {
        byte[] frame = lastFrame;
        write(() -> contact.notes.send(frame));
      }
    }
  }

  @Override
  public void watch(int other) {
    if (other != rank && !closing && !contacts.containsKey(other)) {
      contact(other);
      reactor.wake();
    }
  }

  @Override
  public void expel(int other) {
    ControlPeer contact = contact(other);
    contact.lost = true;
    if (!contact.expelled) {
      contact.expelled = true;
      contact.notes.clear();
      write(() -> contact.links.forEach(link -> link.send(new byte[] {EXPELLED})));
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
    monitor.enter();
    try {
      if (!closing) {
        closingAt = System.nanoTime();
        closing = true;
        closesPatiently = patient;
        reactor.wake();
        write(
            () ->
                contacts
                    .values()
                    .forEach(each -> each.links.forEach(SocketControlPlane::sayClosing)));
      }
    } finally {
      monitor.exit();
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
    ControlPeer contact = contact(link.peer());
    contact.heardAt = System.nanoTime();
    contact.breakage = null;
    contact.refusedAt = null;
    contact.links.add(link);
    // A rank that is closing may have called only to learn that its last notes have arrived.
    contact.notes.sendHeartbeat(link);
    if (!contact.lost) {
      contact.notes.resumeOn(link);
    }
    if (contact.expelled) {
      link.send(new byte[] {EXPELLED});
    }
    if (closing) {
      closingAt = System.nanoTime();
      sayClosing(link);
      if (++contact.goodbyes == MOST_GOODBYES) {
        contact.notes.clear();
      }
    }
  }

  @Override
  public void received(ControlConnection link, byte[] payload) {
    ControlPeer contact = contact(link.peer());
    contact.heardAt = System.nanoTime();
    contact.doubted &= contact.heardAt - doubtUntil < 0;
    try {
      if (!contact.lost) {
        read(contact, link, payload);
      }
    } catch (ProtocolException e) {
      // Its MAC was right, so a new link would only bring the same frame again.
      lose(contact, silent("is cut off: it broke the control protocol (" + e.getMessage() + ")"));
    }
  }

  private void read(ControlPeer contact, ControlConnection link, byte[] payload)
      throws ProtocolException {
    Decoder in = new Decoder(payload);
    switch (in.tag()) {
      case NOTE -> {
        long communicator = in.int64();
        ControlMessage note = in.whole(ControlCodec.read(in));
        contact.notes.received(
            link,
            payload.length,
            () -> tell(() -> listener().received(contact.rank, communicator, note)));
      }
      case HEARTBEAT -> contact.notes.acknowledged(in.int64());
      case RESUME -> contact.notes.resumed(link, in.int64());
      case CLOSING -> {
        contact.setEvidence(PeerLoss.CLOSED);
        contact.notes.sendHeartbeat(link);
      }
      case EXPELLED ->
          lose(contact, silent("went on without this rank, which was paused or cut off"));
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
    ControlPeer contact = link.hasOpened() ? contacts.get(link.peer()) : null;
    if (contact != null && contact.links.contains(link)) {
      contact.broke(link, cause == null ? "it was closed" : String.valueOf(cause.getMessage()));
      if (!contact.isGone() && !contact.links.isEmpty()) {
        contact.notes.resumeOn(contact.links.getLast());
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
    monitor.enter();
    try {
      reserve.release();
      reactor.close();
    } finally {
      monitor.exit();
    }
  }

  /** Waits out a full heap, and fails the rank's communicators for anything else. */
  private void recoverFrom(Throwable cause) {
    monitor.enter();
    try {
      try {
        linksAreSuspect = true;
        reserve.release();
        if (!(cause instanceof VirtualMachineError)) {
          listener().broke(cause);
        }
      } finally {
        monitor.exit();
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
    for (ControlPeer contact : contacts.values()) {
      contact.call = null;
      while (!contact.links.isEmpty()) {
        contact.broke(contact.links.getLast(), "this rank ran out of memory");
      }
    }
    linksAreSuspect = false;
  }

  /** Serves sockets and timers, and returns the time until the next timer, or -1 at the end. */
  private long turn() {
    monitor.enter();
    try {
      allowForOwnPause();
      if (linksAreSuspect) {
        replaceLinks();
      }
      reactor.dispatch(this);
      monitor.deliver();
      long now = System.nanoTime();
      boolean beat = now - beatAt >= beatNanos;
      if (beat) {
        beatAt = now;
        reserve.refill();
      }
      long pause = beatAt + beatNanos - now;
      for (ControlPeer contact : contacts.values()) {
        for (ControlConnection link : contact.links) {
          if (beat && !contact.isGone() && !link.hasUnsent()) {
            contact.notes.sendHeartbeat(link);
          }
        }
        pause = Math.min(pause, tend(contact, now));
      }
      if (!monitor.deliver() || linksAreSuspect) {
        pause = Math.min(pause, ControlLock.RETRY_NANOS);
      }
      if (closing) {
        return isDoneClosing(now) ? -1 : Math.min(pause, CALL_AGAIN);
      }
      return pause;
    } finally {
      monitor.exit();
    }
  }

  /** Time in which this process did not run is no one else's silence. */
  private void allowForOwnPause() {
    long now = System.nanoTime();
    long gap = now - turnAt;
    turnAt = now;
    if (gap > 2 * beatNanos) {
      for (ControlPeer contact : contacts.values()) {
        contact.heardAt += Math.min(gap, now - contact.heardAt);
        contact.evidenceAt = now;
      }
    }
    if (gap > riskyPauseNanos - beatNanos) {
      // What arrives at first was sent during the pause.
      doubtUntil = now + riskyPauseNanos;
      mayBeLeftBehind = true;
      contacts.values().forEach(contact -> contact.doubted = true);
    }
  }

  /** Acts on a contact's timers, and returns the time until its next. */
  private long tend(ControlPeer contact, long now) {
    if (contact.lost) {
      return Long.MAX_VALUE;
    }
    if (contact.evidence != null) {
      if (contact.links.isEmpty() || now - contact.evidenceAt > AWAIT_END_OF_LINKS) {
        lose(contact, contact.evidence);
      }
      return CALL_AGAIN;
    }
    if (now - contact.heardAt - beatNanos > silenceNanos) {
      lose(contact, silent(explainSilence(contact)));
    } else if (contact.needsCall() && (!closing || contact.notes.hasUnacknowledged())) {
      if (now - contact.callAt >= 0) {
        call(contact, now);
      }
      return Math.max(0, contact.callAt - now);
    }
    return Long.MAX_VALUE;
  }

  private String explainSilence(ControlPeer contact) {
    String why =
        contact.breakage == null
            ? "its host is down or cut off, or it is paused"
            : "it is cut off: its connection broke ("
                + contact.breakage
                + ") and could not be made again";
    return ("has been silent for " + Warnings.words(silenceNanos) + " (CCL_HEARTBEAT_TIMEOUT): ")
        + lastingShortage().map(shortage -> "job rank " + rank + " " + shortage).orElse(why);
  }

  private void call(ControlPeer contact, long now) {
    contact.callAt = now + CALL_AGAIN;
    try {
      contact.call = reactor.call(addresses.get(contact.rank), key);
      calls.put(contact.call, contact);
    } catch (IOException e) {
      callFailed(contact, e);
    }
  }

  private void callFailed(ControlPeer contact, @Nullable IOException cause) {
    // A call is given up long before the system would time it out, so this is a refusal.
    boolean refused = cause instanceof ConnectException;
    if (refused || cause instanceof ProtocolException) {
      long now = System.nanoTime();
      contact.refusedAt = Objects.requireNonNullElse(contact.refusedAt, now);
      InetAddress host = addresses.get(contact.rank).getAddress();
      if (closing
          || host.equals(addresses.get(rank).getAddress())
          || now - contact.refusedAt >= Math.min(CONFIRM_REFUSAL, riskyPauseNanos / 4)) {
        died(contact, refused ? "its port is closed" : "another program has its port");
      }
    }
  }

  private void died(ControlPeer contact, String evidence) {
    boolean wasOutOfTouch = System.nanoTime() - contact.heardAt > riskyPauseNanos - beatNanos;
    contact.setEvidence(
        contact.doubted || wasOutOfTouch
            ? silent("went away while this rank was paused or out of touch")
            : new PeerLoss(PeerLoss.Kind.DIED, "died: " + evidence));
  }

  private void lose(ControlPeer contact, PeerLoss loss) {
    if (!loss.isCertain()) {
      mayBeLeftBehind = true;
      contacts
          .values()
          .forEach(other -> other.doubted |= other.links.isEmpty() && other.breakage == null);
    }
    tell(() -> listener().lost(contact.rank, loss));
    contact.lost = true;
    contact.notes.clear();
  }

  private void tell(Runnable delivery) {
    if (!closing) {
      monitor.later(delivery);
    }
  }

  private boolean isDoneClosing(long now) {
    for (ControlPeer contact : contacts.values()) {
      boolean unanswered = !contact.lost && !contact.links.isEmpty();
      boolean awaited = now - closingAt < AWAIT_UNSENT || (closesPatiently && contact.isRinging());
      if ((contact.hasUnsent() && awaited)
          || (unanswered && now - closingAt < AWAIT_REPLY_TO_CLOSING)) {
        return false;
      }
    }
    return true;
  }

  private ControlPeer contact(int other) {
    ControlPeer contact = contacts.get(other);
    if (contact == null) {
      long now = System.nanoTime();
      contact = new ControlPeer(other, now, other < rank ? now : now + LOWER_RANK_DELAY);
      contact.doubted = mayBeLeftBehind;
      contacts.put(other, contact);
    }
    return contact;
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
