package io.ccl.backend.tcp;

import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.UUID;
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
  boolean step(long nowNanos) throws IOException {
    if (!challenged) {
      challenged = true;
      send(challenge, new byte[0]);
    }
    if (client == null && !finished) {
      readHello();
    }
    if (client != null && !finished) {
      if (client.slot().isClosed()) {
        return true;
      }
      if (client.hello().asksForReceipt()) {
        confirm(client);
      } else if (establish(client.group(), client.slot(), false)) {
        return true;
      }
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
  boolean failed(Throwable failure, long nowNanos) {
    if (!claimed || client == null) {
      // If the client was a rank, it will connect again.
      disconnect();
      Sockets.debug("dropped a caller", failure);
    } else if (failure instanceof IOException) {
      client.slot().fail("accepting its connection failed: " + Sockets.describe(failure));
    } else {
      abandon(client.group(), client.slot(), failure);
    }
    return true;
  }

  @Override
  boolean polls() {
    return client != null && client.hello().asksForReceipt();
  }

  @Override
  boolean isUnauthenticated() {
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
        || hello.to() != group.rank()
        || hello.from() >= group.size()) {
      finished = true;
      send(new byte[] {UNKNOWN}, new byte[GroupKeys.TAG_BYTES]);
      return;
    }
    client = new Client(group, hello, group.slot(hello.lane(), hello.from()));
    if (!hello.asksForReceipt() && !client.slot().isClosed()) {
      claimed = !onSpare && client.slot().claim(hello.from() < hello.to());
      finished = !claimed;
      sendVerdict(client, claimed ? GRANTED : onSpare ? SHORT : CROSSED);
    }
  }

  private void confirm(Client requester) throws IOException {
    TcpChannel channel = requester.slot().channel();
    boolean cannotArrive =
        requester.slot().failure() != null || (channel == null && requester.group().hasFailed());
    if (cannotArrive
        || (channel != null && channel.arrivedBytes() >= requester.hello().receiptBytes())) {
      finished = true;
      sendVerdict(requester, GRANTED);
    } else if (receive(1) != null) {
      // This read is only there to notice a client that has disconnected.
      throw new ProtocolException("bytes after a request for a receipt");
    }
  }

  private void sendVerdict(Client requester, byte verdict) throws IOException {
    byte[] body = {verdict};
    send(
        body,
        requester.group().keys().tag(VERDICT_TAG, challenge, requester.hello().encode(), body));
  }
}
