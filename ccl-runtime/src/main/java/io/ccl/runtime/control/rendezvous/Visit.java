package io.ccl.runtime.control.rendezvous;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.control.wire.Cause;
import io.ccl.runtime.control.wire.Link;
import io.ccl.runtime.control.wire.Patience;
import io.ccl.runtime.control.wire.Session;
import io.ccl.runtime.control.wire.Switchboard;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.nio.file.FileSystemException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The side of a join of every rank but 0. */
final class Visit implements Switchboard.Handler {
  private static final long SHORTEST_PAUSE = MILLISECONDS.toNanos(2);
  private static final long LONGEST_PAUSE = MILLISECONDS.toNanos(250);

  /** How long rank 0 has to say who is missing, once this rank's time is up. */
  private static final long AWAIT_EXPLANATION = SECONDS.toNanos(2);

  /** How long a stale notice may lead to a stranger before a new rank 0 replaces it. */
  private static final long BEAR_STRANGER = SECONDS.toNanos(3);

  private record Call(InetSocketAddress address, Venue.Door door) {}

  private final Seat seat;
  private final Venue venue;
  private final Switchboard switchboard;
  private final Map<Link, Call> calls = new HashMap<>();
  private final long startedAt = System.nanoTime();
  private @Nullable Link link;
  private Venue.@Nullable Door door;
  private @Nullable KeyExchange exchange;
  private @Nullable Card rankZero;
  private @Nullable CclException failure;
  private @Nullable Long rejectedAt;
  private String obstacle = "it did not answer";
  private boolean gaveUp;

  Visit(Seat seat, Venue venue, Switchboard switchboard) {
    this.seat = seat;
    this.venue = venue;
    this.switchboard = switchboard;
  }

  void run() throws IOException {
    long callAt = startedAt;
    while (!seat.isTaken()) {
      long waited = System.nanoTime() - startedAt;
      long pause = Math.clamp(waited / 32, SHORTEST_PAUSE, LONGEST_PAUSE);
      if (failure != null) {
        throw failure;
      }
      if (Thread.currentThread().isInterrupted()) {
        throw withdraw("was interrupted while joining");
      }
      Optional<String> shortage = switchboard.lastingShortage();
      if (shortage.isPresent()) {
        throw withdraw(shortage.get());
      }
      seat.warnIfLate(waited, venue, this::awaited);
      if (waited > seat.timeoutNanos) {
        giveUp(waited);
      }
      if (link == null && System.nanoTime() - callAt >= 0) {
        call();
        callAt = System.nanoTime() + pause;
      }
      switchboard.await(link == null ? pause : LONGEST_PAUSE);
      switchboard.dispatch(this);
    }
  }

  @Override
  public void opened(Link opened) {
    Venue.Door itsDoor = Objects.requireNonNull(calls.remove(opened)).door;
    calls.keySet().forEach(Link::close);
    calls.clear();
    link = opened;
    door = itsDoor;
    exchange = itsDoor.secret() ? null : new KeyExchange();
    byte[] publicKey = exchange == null ? new byte[0] : exchange.publicKey();
    opened.send(new Step.Claim(seat.size, seat.card, publicKey).toBytes());
  }

  @Override
  public void received(Link from, byte[] payload) throws ProtocolException {
    Step step = Step.parse(payload);
    if (step instanceof Step.Welcome(Card card)) {
      rankZero = card;
      // Only a rank 0 of release 1.0.0 admits another build.
      card.buildConflict(seat.rank, seat.card)
          .ifPresent(
              conflict -> {
                from.send(new Step.Stop(Cause.of(Cause.Kind.REFUSAL, conflict)).toBytes());
                failure = new CclException(conflict);
              });
    } else if (step instanceof Step.Listen listen && !seat.isListening()) {
      listen(from, listen);
    } else if (step instanceof Step.Formed(Roster roster)
        && seat.isListening()
        && roster.entries().size() == seat.size) {
      seat.take(roster);
    } else if (step instanceof Step.Stop(Cause cause)) {
      failure = failure == null ? cause.toException() : failure;
    } else {
      throw new ProtocolException("rank 0 sent a message out of turn");
    }
  }

  @Override
  public void ended(Link ended, @Nullable IOException cause) {
    Call call = calls.remove(ended);
    if (call != null) {
      callFailed(call.address, cause);
    } else if (rankZero == null) {
      link = null;
    } else if (failure == null) {
      String text = "rank 0 (" + rankZero.whereabouts() + ") died while the job was forming";
      failure = Cause.blaming(Cause.Kind.DEATH, 0, text).toException();
    }
  }

  /** Calls all addresses at once, since one that leads nowhere takes long to say so. */
  private void call() {
    Venue.Door found;
    try {
      found = venue.find();
    } catch (IOException e) {
      obstacle = e instanceof UnknownHostException ? "its name does not resolve" : why(e);
      return;
    }
    for (InetSocketAddress address : found.addresses()) {
      try {
        if (!isCalling(address)) {
          calls.put(switchboard.call(address, found.key()), new Call(address, found));
        }
      } catch (IOException e) {
        callFailed(address, e);
      }
    }
  }

  private boolean isCalling(InetSocketAddress address) {
    for (Call call : calls.values()) {
      if (call.address.equals(address)) {
        return true;
      }
    }
    return false;
  }

  private void callFailed(InetSocketAddress address, @Nullable IOException cause) {
    obstacle = Addresses.words(address) + ": " + (cause == null ? "it hung up" : why(cause));
    if (cause instanceof Session.Mismatch) {
      long now = System.nanoTime();
      rejectedAt = rejectedAt == null ? now : rejectedAt;
      if (!venue.mayBeStale() || now - rejectedAt > BEAR_STRANGER) {
        failure =
            new CclException(
                "rank " + seat.rank + " cannot join rank 0 " + venue.words() + ": " + why(cause));
      }
    }
  }

  private void listen(Link from, Step.Listen listen) throws ProtocolException {
    byte[] seed =
        exchange == null ? listen.seed() : exchange.mask(listen.seed(), listen.publicKey());
    InetAddress address =
        Objects.requireNonNullElse(listen.address(), from.localAddress().getAddress());
    try {
      from.send(
          new Step.Listening(seat.listen(address, Objects.requireNonNull(door), seed)).toBytes());
    } catch (IOException | CclException e) {
      failure = withdraw(String.valueOf(e.getMessage()));
    }
  }

  private String awaited() {
    return rankZero == null
        ? "rank 0: " + obstacle
        : "the others to reach rank 0, which has answered";
  }

  private void giveUp(long waited) {
    if (link == null || waited - AWAIT_EXPLANATION > seat.timeoutNanos) {
      String text =
          ("rank " + seat.rank + " did not meet rank 0 " + venue.words())
              + (" within " + Patience.words(seat.timeoutNanos) + " (CCL_TIMEOUT): ")
              + (link == null ? obstacle : "it stopped answering");
      throw Cause.blaming(Cause.Kind.TIMEOUT, 0, text).toException();
    }
    if (!gaveUp) {
      gaveUp = true;
      link.send(new Step.Stop(Cause.of(Cause.Kind.TIMEOUT, "")).toBytes());
    }
  }

  private CclException withdraw(String what) {
    String text = "rank " + seat.rank + " (" + seat.card.whereabouts() + ") " + what;
    if (link != null) {
      link.send(new Step.Stop(Cause.blaming(Cause.Kind.PEER, seat.rank, text)).toBytes());
    }
    return new CclException(text);
  }

  private static String why(IOException e) {
    return e instanceof FileSystemException ? e.toString() : String.valueOf(e.getMessage());
  }
}
