package io.ccl.backend.tcp;

import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** The accepting side of a {@link Handshake}. */
final class ServerHandshake extends Handshake {
  /** A client that has authenticated itself. */
  private record Client(TcpGroup group, Hello hello, ConnectionSlot slot) {}

  private final Map<UUID, TcpGroup> groups;
  private final byte[] challenge;
  private final Duration timeout;
  private final boolean onSpare;
  private final long startNanos = System.nanoTime();
  private boolean challenged;
  private @Nullable Client client;
  private boolean claimed;
  private boolean finished;
  private boolean tunnelled;

  /**
   * If {@code onSpare}, the socket uses the spare descriptor and must soon close, so it gives
   * receipts but opens no lane.
   */
  ServerHandshake(Map<UUID, TcpGroup> groups, byte[] challenge, Duration timeout, boolean onSpare) {
    this.onSpare = onSpare;
    this.groups = groups;
    this.challenge = challenge;
    this.timeout = timeout;
  }

  @Override
  public boolean step(long nowNanos) throws IOException {
    if (tunnelled) {
      return true;
    }
    if (!challenged) {
      challenged = true;
      send(challenge, new byte[0]);
    }
    if (client == null && !finished) {
      readHello();
    }
    if (client != null && !finished && serve(client)) {
      return true;
    }
    if (finished && sent()) {
      return true;
    }
    if (!polls() && nowNanos - startNanos > timeout.toNanos()) {
      throw new SocketTimeoutException("no handshake in " + timeout.toMillis() + " ms");
    }
    return false;
  }

  @Override
  public boolean failed(Throwable failure, long nowNanos) {
    if (!claimed || client == null) {
      // If the client was a rank, it will connect again.
      disconnect();
      Sockets.debug("dropped a caller", failure);
    } else if (failure instanceof SSLException) {
      client.slot().fail("accepting its connection failed: " + Sockets.describe(failure));
    } else if (failure instanceof IOException) {
      client.slot().reopen(client.hello().generation());
    } else {
      abandon(client.slot(), failure);
    }
    return true;
  }

  @Override
  public boolean polls() {
    return client != null && client.hello().kind() == Hello.Kind.RECEIPT;
  }

  @Override
  public boolean isUnauthenticated() {
    return client == null;
  }

  private void readHello() throws IOException {
    byte[] message = receive(Hello.BYTES + GroupKeys.TAG_BYTES);
    if (message == null) {
      return;
    }
    byte[] body = Arrays.copyOf(message, Hello.BYTES);
    byte[] tag = Arrays.copyOfRange(message, Hello.BYTES, message.length);
    Hello hello = Hello.decode(body).orElseThrow(() -> new ProtocolException("not a hello"));
    TcpGroup group = groups.get(hello.group());
    if (group == null
        || !group.keys().verify(tag, HELLO_TAG, challenge, body)
        || !group.accepts(hello)) {
      finished = true;
      send(new byte[] {UNKNOWN}, new byte[GroupKeys.TAG_BYTES]);
      return;
    }
    client = new Client(group, hello, group.slot(hello.lane(), hello.from()));
    if (hello.kind() == Hello.Kind.OPEN && !client.slot().isClosed()) {
      if (client.slot().failure() != null) {
        // An answer would let the peer report a vaguer cause before this rank reports the real one.
        throw new ProtocolException("the link has failed");
      }
      byte verdict = onSpare ? SHORT : client.slot().claim(hello.generation(), hello.rail());
      claimed = verdict == GRANTED;
      finished = !claimed;
      sendVerdict(client, verdict);
    }
  }

  /** Returns whether the handshake is over. */
  private boolean serve(Client requester) throws IOException {
    ConnectionSlot slot = requester.slot();
    Hello hello = requester.hello();
    if (slot.isClosed()) {
      return true;
    }
    if (claimed) {
      return !slot.isCurrent(hello.generation()) || establish(slot, hello, false);
    }
    if (hello.kind() == Hello.Kind.RELAY && !onSpare) {
      return relay(requester);
    }
    if (hello.kind() != Hello.Kind.RECEIPT) {
      throw new ProtocolException("a hello of the kind " + hello.kind() + " cannot be served");
    }
    boolean stale = hello.generation() < slot.generation();
    if (stale || slot.hasArrived(hello)) {
      finished = true;
      sendVerdict(requester, stale ? STALE : GRANTED);
    } else {
      checkStillWaiting();
    }
    return false;
  }

  /** Joins this connection to the other with the same nonce, once both are here. */
  @SuppressWarnings("ReferenceEquality")
  private boolean relay(Client requester) throws IOException {
    Map<UUID, ServerHandshake> waiting = requester.group().awaitingTunnel;
    waiting.values().removeIf(each -> !each.isAttached());
    ServerHandshake other = waiting.putIfAbsent(requester.hello().nonce(), this);
    if (other == null || other == this) {
      checkStillWaiting();
      return false;
    }
    other.sendVerdict(Objects.requireNonNull(other.client), GRANTED);
    sendVerdict(requester, GRANTED);
    if (other.sent() && sent()) {
      other.tunnelled = true;
      requester.group().manager().start(new Tunnel(requester.group(), other.detach(), detach()));
    }
    return true;
  }

  private void checkStillWaiting() throws IOException {
    // This read is only there to notice a client that has disconnected.
    if (receive(1) != null) {
      throw new ProtocolException("bytes before the verdict");
    }
  }

  private void sendVerdict(Client requester, byte verdict) throws IOException {
    byte[] body = {verdict};
    send(
        body,
        requester.group().keys().tag(VERDICT_TAG, challenge, requester.hello().encode(), body));
  }
}
