package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.Warnings;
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
final class JoinClient implements ControlReactor.Handler {
  private static final long SHORTEST_PAUSE = MILLISECONDS.toNanos(2);
  private static final long LONGEST_PAUSE = MILLISECONDS.toNanos(250);

  /** How long rank 0 has to say who is missing, once this rank's time is up. */
  private static final long AWAIT_EXPLANATION = SECONDS.toNanos(2);

  /** How long a stale notice may lead to a stranger before a new rank 0 replaces it. */
  private static final long BEAR_STRANGER = SECONDS.toNanos(3);

  private record Attempt(InetSocketAddress address, Discovery.Endpoint endpoint) {}

  private final JoinResult seat;
  private final Discovery discovery;
  private final ControlReactor reactor;
  private final Map<ControlConnection, Attempt> calls = new HashMap<>();
  private final long startedAt = System.nanoTime();
  private @Nullable ControlConnection link;
  private Discovery.@Nullable Endpoint endpoint;
  private @Nullable KeyExchange exchange;
  private @Nullable ProcessInfo rankZero;
  private @Nullable CclException failure;
  private @Nullable Long rejectedAt;
  private String obstacle = "it did not answer";
  private boolean gaveUp;

  JoinClient(JoinResult seat, Discovery discovery, ControlReactor reactor) {
    this.seat = seat;
    this.discovery = discovery;
    this.reactor = reactor;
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
      Optional<String> shortage = reactor.lastingShortage();
      if (shortage.isPresent()) {
        throw withdraw(shortage.get());
      }
      seat.warnIfLate(waited, discovery, this::awaited);
      if (waited > seat.timeoutNanos) {
        giveUp(waited);
      }
      if (link == null && System.nanoTime() - callAt >= 0) {
        call();
        callAt = System.nanoTime() + pause;
      }
      reactor.await(link == null ? pause : LONGEST_PAUSE);
      reactor.dispatch(this);
    }
  }

  @Override
  public void opened(ControlConnection opened) {
    Discovery.Endpoint itsEndpoint = Objects.requireNonNull(calls.remove(opened)).endpoint;
    calls.keySet().forEach(ControlConnection::close);
    calls.clear();
    link = opened;
    endpoint = itsEndpoint;
    exchange = itsEndpoint.secret() ? null : new KeyExchange();
    byte[] publicKey = exchange == null ? new byte[0] : exchange.publicKey();
    opened.send(new JoinMessage.Claim(seat.size, seat.card, publicKey).toBytes());
  }

  @Override
  public void received(ControlConnection from, byte[] payload) throws ProtocolException {
    JoinMessage step = JoinMessage.parse(payload);
    if (step instanceof JoinMessage.Welcome(ProcessInfo card)) {
      rankZero = card;
      // Only a rank 0 of release 1.0.0 admits another build.
      card.buildConflict(seat.rank, seat.card)
          .ifPresent(
              conflict -> {
                from.send(
                    new JoinMessage.Stop(FailureCause.of(FailureCause.Kind.REFUSAL, conflict))
                        .toBytes());
                failure = new CclException(conflict);
              });
    } else if (step instanceof JoinMessage.Listen listen && !seat.isListening()) {
      listen(from, listen);
    } else if (step instanceof JoinMessage.Formed(Roster roster)
        && seat.isListening()
        && roster.entries().size() == seat.size) {
      seat.take(roster);
    } else if (step instanceof JoinMessage.Stop(FailureCause cause)) {
      failure = failure == null ? cause.toException() : failure;
    } else {
      throw new ProtocolException("rank 0 sent a message out of turn");
    }
  }

  @Override
  public void ended(ControlConnection ended, @Nullable IOException cause) {
    Attempt call = calls.remove(ended);
    if (call != null) {
      callFailed(call.address, cause);
    } else if (rankZero == null) {
      link = null;
    } else if (failure == null) {
      String text = "rank 0 (" + rankZero.whereabouts() + ") died while the job was forming";
      failure = FailureCause.blaming(FailureCause.Kind.DEATH, 0, text).toException();
    }
  }

  /** Calls all addresses at once, since one that leads nowhere takes long to say so. */
  private void call() {
    Discovery.Endpoint found;
    try {
      found = discovery.find();
    } catch (IOException e) {
      obstacle = e instanceof UnknownHostException ? "its name does not resolve" : why(e);
      return;
    }
    for (InetSocketAddress address : found.addresses()) {
      try {
        if (!isCalling(address)) {
          calls.put(reactor.call(address, found.key()), new Attempt(address, found));
        }
      } catch (IOException e) {
        callFailed(address, e);
      }
    }
  }

  private boolean isCalling(InetSocketAddress address) {
    for (Attempt call : calls.values()) {
      if (call.address.equals(address)) {
        return true;
      }
    }
    return false;
  }

  private void callFailed(InetSocketAddress address, @Nullable IOException cause) {
    obstacle = Addresses.words(address) + ": " + (cause == null ? "it hung up" : why(cause));
    if (cause instanceof ControlSession.Mismatch) {
      long now = System.nanoTime();
      rejectedAt = rejectedAt == null ? now : rejectedAt;
      if (!discovery.mayBeStale() || now - rejectedAt > BEAR_STRANGER) {
        failure =
            new CclException(
                "rank "
                    + seat.rank
                    + " cannot join rank 0 "
                    + discovery.words()
                    + ": "
                    + why(cause));
      }
    }
  }

  private void listen(ControlConnection from, JoinMessage.Listen listen) throws ProtocolException {
    byte[] seed =
        exchange == null ? listen.seed() : exchange.mask(listen.seed(), listen.publicKey());
    InetAddress address =
        Objects.requireNonNullElse(listen.address(), from.localAddress().getAddress());
    try {
      from.send(
          new JoinMessage.Listening(seat.listen(address, Objects.requireNonNull(endpoint), seed))
              .toBytes());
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
          ("rank " + seat.rank + " did not meet rank 0 " + discovery.words())
              + (" within " + Warnings.words(seat.timeoutNanos) + " (CCL_TIMEOUT): ")
              + (link == null ? obstacle : "it stopped answering");
      throw FailureCause.blaming(FailureCause.Kind.TIMEOUT, 0, text).toException();
    }
    if (!gaveUp) {
      gaveUp = true;
      link.send(new JoinMessage.Stop(FailureCause.of(FailureCause.Kind.TIMEOUT, "")).toBytes());
    }
  }

  private CclException withdraw(String what) {
    String text = "rank " + seat.rank + " (" + seat.card.whereabouts() + ") " + what;
    if (link != null) {
      link.send(
          new JoinMessage.Stop(FailureCause.blaming(FailureCause.Kind.PEER, seat.rank, text))
              .toBytes());
    }
    return new CclException(text);
  }

  private static String why(IOException e) {
    return e instanceof FileSystemException ? e.toString() : String.valueOf(e.getMessage());
  }
}
