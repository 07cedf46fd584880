package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.Roster;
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

/** The side of a join that every rank but 0 runs. {@link JoinMessage} describes the protocol. */
final class JoinClient implements ControlReactor.Handler {
  private static final long SHORTEST_PAUSE = MILLISECONDS.toNanos(2);
  private static final long LONGEST_PAUSE = MILLISECONDS.toNanos(250);

  /** How long to wait, after the timeout, for rank 0 to report which ranks are missing. */
  private static final long EXPLANATION_GRACE = SECONDS.toNanos(2);

  /** How long to retry after a handshake mismatch, if the address may be from an earlier run. */
  private static final long WRONG_KEY_GRACE = SECONDS.toNanos(3);

  private record Attempt(InetSocketAddress address, Discovery.Endpoint endpoint) {}

  private final JoinResult join;
  private final Discovery discovery;
  private final ControlReactor reactor;
  private final Map<ControlConnection, Attempt> attempts = new HashMap<>();
  private final long startedAt = System.nanoTime();
  private @Nullable ControlConnection link;
  private Discovery.@Nullable Endpoint endpoint;
  private @Nullable KeyExchange exchange;
  private @Nullable ProcessInfo rankZero;
  private @Nullable CclException failure;
  private @Nullable Long rejectedAt;
  private String lastError = "it did not answer";
  private boolean gaveUp;

  JoinClient(JoinResult join, Discovery discovery, ControlReactor reactor) {
    this.join = join;
    this.discovery = discovery;
    this.reactor = reactor;
  }

  void run() throws IOException {
    long connectAt = startedAt;
    while (!join.isComplete()) {
      long waited = System.nanoTime() - startedAt;
      long pause = Math.clamp(waited / 32, SHORTEST_PAUSE, LONGEST_PAUSE);
      if (failure != null) {
        throw failure;
      }
      if (Thread.currentThread().isInterrupted()) {
        throw abort("was interrupted while joining");
      }
      Optional<String> shortage = reactor.lastingShortage();
      if (shortage.isPresent()) {
        throw abort(shortage.get());
      }
      join.warnIfLate(waited, discovery, this::awaited);
      if (waited > join.timeoutNanos) {
        giveUp(waited);
      }
      if (link == null && System.nanoTime() - connectAt >= 0) {
        connect();
        connectAt = System.nanoTime() + pause;
      }
      reactor.await(link == null ? pause : LONGEST_PAUSE);
      reactor.dispatch(this);
    }
  }

  @Override
  public void opened(ControlConnection opened) {
    Discovery.Endpoint itsEndpoint = Objects.requireNonNull(attempts.remove(opened)).endpoint;
    attempts.keySet().forEach(ControlConnection::close);
    attempts.clear();
    link = opened;
    endpoint = itsEndpoint;
    exchange = itsEndpoint.secret() ? null : new KeyExchange();
    byte[] publicKey = exchange == null ? new byte[0] : exchange.publicKey();
    opened.send(new JoinMessage.Claim(join.size, join.self, publicKey).toBytes());
  }

  @Override
  public void received(ControlConnection from, byte[] payload) throws ProtocolException {
    JoinMessage message = JoinMessage.parse(payload);
    if (message instanceof JoinMessage.Welcome(ProcessInfo process)) {
      rankZero = process;
      // Rank 0 checks builds too, unless it runs release 1.0.0.
      process
          .buildConflict(join.rank, join.self)
          .ifPresent(
              conflict -> {
                sendStop(from, FailureCause.of(FailureCause.Kind.REFUSAL, conflict));
                failure = new CclException(conflict);
              });
    } else if (message instanceof JoinMessage.Listen listen && !join.isListening()) {
      listen(from, listen);
    } else if (message instanceof JoinMessage.Formed(Roster roster)
        && join.isListening()
        && roster.entries().size() == join.size) {
      join.complete(roster);
    } else if (message instanceof JoinMessage.Stop(FailureCause cause)) {
      failure = failure == null ? cause.toException() : failure;
    } else {
      throw new ProtocolException("rank 0 sent a message out of order");
    }
  }

  @Override
  public void ended(ControlConnection ended, @Nullable IOException cause) {
    Attempt attempt = attempts.remove(ended);
    if (attempt != null) {
      connectFailed(attempt.address, cause);
    } else if (rankZero == null) {
      link = null;
    } else if (failure == null) {
      String text = rankZero.asRank(0) + " died while the job was forming";
      failure = FailureCause.blaming(FailureCause.Kind.DEATH, 0, text).toException();
    }
  }

  /** Connects to all addresses in parallel, since an unreachable one is slow to fail. */
  private void connect() {
    Discovery.Endpoint found;
    try {
      found = discovery.find();
    } catch (IOException e) {
      lastError = e instanceof UnknownHostException ? "its name does not resolve" : why(e);
      return;
    }
    for (InetSocketAddress address : found.addresses()) {
      try {
        if (!isConnecting(address)) {
          attempts.put(reactor.call(address, found.key()), new Attempt(address, found));
        }
      } catch (IOException e) {
        connectFailed(address, e);
      }
    }
  }

  private boolean isConnecting(InetSocketAddress address) {
    for (Attempt attempt : attempts.values()) {
      if (attempt.address.equals(address)) {
        return true;
      }
    }
    return false;
  }

  private void connectFailed(InetSocketAddress address, @Nullable IOException cause) {
    lastError = Addresses.describe(address) + ": " + (cause == null ? "it hung up" : why(cause));
    if (cause instanceof ControlSession.Mismatch) {
      long now = System.nanoTime();
      rejectedAt = rejectedAt == null ? now : rejectedAt;
      if (!discovery.mayBeStale() || now - rejectedAt > WRONG_KEY_GRACE) {
        String text = "rank " + join.rank + " cannot join rank 0 " + discovery.describe();
        failure = new CclException(text + ": " + why(cause));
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
          new JoinMessage.Listening(join.listen(address, Objects.requireNonNull(endpoint), seed))
              .toBytes());
    } catch (IOException | CclException e) {
      failure = abort(String.valueOf(e.getMessage()));
    }
  }

  private String awaited() {
    return rankZero == null
        ? "rank 0: " + lastError
        : "the others to reach rank 0, which has answered";
  }

  private void giveUp(long waited) {
    if (link == null || waited - EXPLANATION_GRACE > join.timeoutNanos) {
      String text =
          ("rank " + join.rank + " did not meet rank 0 " + discovery.describe())
              + (" within " + Warnings.words(join.timeoutNanos) + " (CCL_TIMEOUT): ")
              + (link == null ? lastError : "it stopped answering");
      throw FailureCause.blaming(FailureCause.Kind.TIMEOUT, 0, text).toException();
    }
    if (!gaveUp) {
      gaveUp = true;
      sendStop(link, FailureCause.of(FailureCause.Kind.TIMEOUT, ""));
    }
  }

  private CclException abort(String what) {
    String text = join.self.asRank(join.rank) + " " + what;
    if (link != null) {
      sendStop(link, FailureCause.blaming(FailureCause.Kind.PEER, join.rank, text));
    }
    return new CclException(text);
  }

  private static void sendStop(ControlConnection link, FailureCause cause) {
    link.send(new JoinMessage.Stop(cause).toBytes());
  }

  private static String why(IOException e) {
    return e instanceof FileSystemException ? e.toString() : String.valueOf(e.getMessage());
  }
}
