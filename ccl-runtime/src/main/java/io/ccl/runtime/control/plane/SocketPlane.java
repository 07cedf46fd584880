package io.ccl.runtime.control.plane;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.runtime.control.wire.Decoder;
import io.ccl.runtime.control.wire.Encoder;
import io.ccl.runtime.control.wire.Link;
import io.ccl.runtime.control.wire.Note;
import io.ccl.runtime.control.wire.Notes;
import io.ccl.runtime.control.wire.Patience;
import io.ccl.runtime.control.wire.Switchboard;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.ServerSocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The plane of processes: TCP links, made on demand, and one thread that serves them.
 *
 * <p>A running rank never ends a stream without a frame that says why. So a stream that just ends,
 * or a port that refuses, proves that the process is gone. A reset may come from a firewall, and is
 * checked by a new call. Silence proves nothing. Nor does a closed port once this rank may have
 * been left behind, since its owner may have gone on and finished, until that rank is heard from
 * again.
 */
public final class SocketPlane implements Plane, Switchboard.Handler {
  private static final byte NOTE = 0;
  private static final byte HEARTBEAT = 1;
  private static final byte CLOSING = 2;
  private static final byte EXPELLED = 3;

  /** The higher of two ranks that watch each other calls first, which spares a second link. */
  private static final long LOWER_RANK_DELAY = MILLISECONDS.toNanos(250);

  private static final long CALL_AGAIN = MILLISECONDS.toNanos(50);
  private static final long CHECK_BREAKAGE = MILLISECONDS.toNanos(700);
  private static final long AWAIT_REPLY_TO_CLOSING = SECONDS.toNanos(1);
  private static final long AWAIT_UNSENT = SECONDS.toNanos(5);

  private final Monitor monitor = new Monitor();
  private final Map<Integer, Contact> contacts = new HashMap<>();
  private final Map<Link, Contact> calls = new HashMap<>();
  private final int rank;
  private final List<InetSocketAddress> addresses;
  private final byte[] key;
  private final long silenceNanos;
  private final long riskyPauseNanos;
  private final long beatNanos;
  private final Switchboard switchboard;
  private final Thread thread;
  private @Nullable Listener listener;
  private @Nullable Note lastNote;
  private long lastCommunicator;
  private byte[] lastFrame = {};
  private long turnAt = System.nanoTime();
  private long beatAt = turnAt;
  private long doubtUntil = turnAt;
  private boolean mayBeLeftBehind;
  private boolean closing;
  private boolean closesPatiently;
  private long closingAt;

  /**
   * Takes over the socket that this rank's address names.
   *
   * @param patienceNanos how long the others wait for this rank before they may go on without it
   */
  public SocketPlane(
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
    this.switchboard = new Switchboard(rank, true);
    switchboard.listen(socket, key);
    this.thread = Thread.ofPlatform().name("ccl-control-" + rank).daemon().unstarted(this::serve);
  }

  @Override
  public Monitor monitor() {
    return monitor;
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    thread.start();
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A note for many ranks is encoded once.
  public void send(int to, long communicator, Note note) {
    if (to == rank) {
      monitor.later(() -> listener().received(rank, communicator, note));
    } else if (!closing) {
      if (note != lastNote || communicator != lastCommunicator) {
        lastFrame = Notes.write(note, new Encoder().tag(NOTE).int64(communicator)).toBytes();
        lastNote = note;
        lastCommunicator = communicator;
      }
      Contact contact = contact(to);
      if (contact.needsCall() && contact.held.isEmpty()) {
        contact.callAt = System.nanoTime();
        switchboard.wake();
      }
      contact.send(lastFrame);
    }
  }

  @Override
  public void watch(int other) {
    if (other != rank && !closing && !contacts.containsKey(other)) {
      contact(other);
      switchboard.wake();
    }
  }

  @Override
  public void expel(int other) {
    Contact contact = contact(other);
    contact.lost = true;
    if (!contact.expelled) {
      contact.expelled = true;
      contact.held.clear();
      contact.links.forEach(link -> link.send(new byte[] {EXPELLED}));
    }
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
        closing = true;
        closesPatiently = patient;
        closingAt = System.nanoTime();
        contacts.values().forEach(contact -> contact.links.forEach(SocketPlane::sayClosing));
        switchboard.wake();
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
  public void opened(Link link) {
    Contact called = calls.remove(link);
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
    Contact contact = contact(link.peer());
    contact.heardAt = System.nanoTime();
    contact.links.add(link);
    contact.held.forEach(link::send);
    contact.held.clear();
    if (contact.expelled) {
      link.send(new byte[] {EXPELLED});
    }
    if (closing) {
      closingAt = System.nanoTime();
      sayClosing(link);
    }
  }

  @Override
  public void received(Link link, byte[] payload) throws ProtocolException {
    Contact contact = contact(link.peer());
    contact.heardAt = System.nanoTime();
    contact.doubted &= contact.heardAt - doubtUntil < 0;
    if (contact.lost || closing) {
      return;
    }
    Decoder in = new Decoder(payload);
    switch (in.tag()) {
      case NOTE -> {
        long communicator = in.int64();
        Note note = in.whole(Notes.read(in));
        monitor.later(() -> listener().received(contact.rank, communicator, note));
      }
      case HEARTBEAT -> {}
      case CLOSING -> contact.evidence = Loss.CLOSED;
      case EXPELLED ->
          lose(contact, silent("went on without this rank, which was paused or cut off"));
      default -> throw new ProtocolException("a frame is of an unknown kind");
    }
  }

  @Override
  public void ended(Link link, @Nullable IOException cause) {
    Contact called = calls.remove(link);
    if (called != null) {
      called.call = null;
      callFailed(called, cause);
      return;
    }
    Contact contact = link.hasOpened() ? contacts.get(link.peer()) : null;
    if (contact == null || !contact.links.remove(link)) {
      return;
    }
    if (cause == null) {
      died(contact, "its connection closed without a goodbye");
    } else if (contact.breakage == null) {
      contact.breakage = String.valueOf(cause.getMessage());
      contact.brokeAt = System.nanoTime();
      contact.callAt = contact.brokeAt;
    }
  }

  private void serve() {
    try {
      for (long pause = 0; pause >= 0; pause = turn()) {
        switchboard.await(pause);
      }
    } catch (IOException | RuntimeException | Error e) {
      monitor.enter();
      try {
        listener().broke(e);
        contacts.values().forEach(contact -> contact.links.forEach(SocketPlane::sayClosing));
      } finally {
        monitor.exit();
      }
    } finally {
      monitor.enter();
      try {
        closing = true;
        switchboard.close();
      } finally {
        monitor.exit();
      }
    }
  }

  /** Serves sockets and timers, and returns the time until the next timer, or -1 at the end. */
  private long turn() throws IOException {
    monitor.enter();
    try {
      allowForOwnPause();
      switchboard.dispatch(this);
      monitor.deliver();
      long now = System.nanoTime();
      boolean beat = now - beatAt >= beatNanos;
      beatAt = beat ? now : beatAt;
      long pause = beatAt + beatNanos - now;
      for (Contact contact : contacts.values()) {
        if (beat && !contact.lost && !contact.links.isEmpty() && !contact.hasUnsent()) {
          contact.send(new byte[] {HEARTBEAT});
        }
        pause = Math.min(pause, tend(contact, now));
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
      for (Contact contact : contacts.values()) {
        contact.heardAt += Math.min(gap, now - contact.heardAt);
        contact.brokeAt = now;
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
  private long tend(Contact contact, long now) {
    if (contact.lost) {
      return Long.MAX_VALUE;
    }
    if (contact.evidence != null && contact.links.isEmpty()) {
      lose(contact, contact.evidence);
    } else if (contact.evidence == null
        && contact.breakage != null
        && now - contact.brokeAt > CHECK_BREAKAGE) {
      lose(contact, silent("is cut off: its connection broke (" + contact.breakage + ")"));
    } else if (now - contact.heardAt - beatNanos > silenceNanos) {
      lose(
          contact,
          silent(
              "has been silent for "
                  + Patience.words(silenceNanos)
                  + " (CCL_HEARTBEAT_TIMEOUT): its host is down or cut off, or it is paused"));
    } else if (contact.needsCall() && (!closing || !contact.held.isEmpty())) {
      if (now - contact.callAt >= 0) {
        call(contact);
      }
      return contact.call != null ? CALL_AGAIN : Math.max(0, contact.callAt - now);
    }
    return contact.breakage != null ? CALL_AGAIN : Long.MAX_VALUE;
  }

  private void call(Contact contact) {
    try {
      contact.call = switchboard.call(addresses.get(contact.rank), key);
      calls.put(contact.call, contact);
    } catch (IOException e) {
      callFailed(contact, e);
    }
  }

  private void callFailed(Contact contact, @Nullable IOException cause) {
    contact.callAt = System.nanoTime() + CALL_AGAIN;
    // A call is given up long before the system would time it out, so this is a refusal.
    if (cause instanceof ConnectException) {
      died(contact, "its port is closed");
    } else if (cause instanceof ProtocolException) {
      died(contact, "another program has its port");
    }
  }

  private void died(Contact contact, String evidence) {
    if (contact.evidence == null) {
      boolean wasOutOfTouch = System.nanoTime() - contact.heardAt > riskyPauseNanos - beatNanos;
      contact.evidence =
          contact.doubted || wasOutOfTouch
              ? silent("went away while this rank was paused or out of touch")
              : new Loss(Loss.Kind.DIED, "died: " + evidence);
    }
  }

  private void lose(Contact contact, Loss loss) {
    contact.lost = true;
    contact.held.clear();
    if (!loss.isCertain()) {
      mayBeLeftBehind = true;
      contacts
          .values()
          .forEach(other -> other.doubted |= other.links.isEmpty() && other.breakage == null);
    }
    if (!closing) {
      monitor.later(() -> listener().lost(contact.rank, loss));
    }
  }

  private boolean isDoneClosing(long now) {
    for (Contact contact : contacts.values()) {
      boolean unanswered = !contact.lost && !contact.links.isEmpty();
      boolean awaited = now - closingAt < AWAIT_UNSENT || (closesPatiently && contact.isRinging());
      if ((contact.hasUnsent() && awaited)
          || (unanswered && now - closingAt < AWAIT_REPLY_TO_CLOSING)) {
        return false;
      }
    }
    return true;
  }

  private Contact contact(int other) {
    Contact contact = contacts.get(other);
    if (contact == null) {
      long now = System.nanoTime();
      contact = new Contact(other, now, other < rank ? now : now + LOWER_RANK_DELAY);
      contact.doubted = mayBeLeftBehind;
      contacts.put(other, contact);
    }
    return contact;
  }

  private Listener listener() {
    return Objects.requireNonNull(listener);
  }

  private static void sayClosing(Link link) {
    link.send(new byte[] {CLOSING});
    link.finish();
  }

  private static Loss silent(String what) {
    return new Loss(Loss.Kind.SILENT, what);
  }
}
