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
  private record Caller(TcpGroup party, Hello hello, ConnectionSlot line) {}

  private final Map<UUID, TcpGroup> parties;
  private final byte[] challenge;
  private final Duration patience;
  private final boolean onSpare;
  private final long startNanos = System.nanoTime();
  private boolean challenged;
  private @Nullable Caller caller;
  private boolean claimed;
  private boolean dismissed;

  /**
   * If {@code onSpare}, the socket uses the spare descriptor and must soon close, so it gives
   * receipts but opens no lane.
   */
  ServerHandshake(
      Map<UUID, TcpGroup> parties, byte[] challenge, Duration patience, boolean onSpare) {
    this.onSpare = onSpare;
    this.parties = parties;
    this.challenge = challenge;
    this.patience = patience;
  }

  @Override
  boolean step(long nowNanos) throws IOException {
    if (!challenged) {
      challenged = true;
      send(challenge, new byte[0]);
    }
    if (caller == null && !dismissed) {
      listen();
    }
    if (caller != null && !dismissed) {
      if (caller.line().isClosed()) {
        return true;
      }
      if (caller.hello().asksForReceipt()) {
        confirm(caller);
      } else if (establish(caller.party(), caller.line(), false)) {
        return true;
      }
    }
    if (dismissed && sent()) {
      return true;
    }
    if (!polls() && nowNanos - startNanos > patience.toNanos()) {
      throw new SocketTimeoutException("no handshake in " + patience.toMillis() + " ms");
    }
    return false;
  }

  @Override
  boolean failed(Throwable failure, long nowNanos) {
    if (!claimed || caller == null) {
      // If the client was a rank, it will connect again.
      hangUp();
      Sockets.debug("dropped a caller", failure);
    } else if (failure instanceof IOException) {
      caller.line().fail("accepting its connection failed: " + Sockets.describe(failure));
    } else {
      abandon(caller.party(), caller.line(), failure);
    }
    return true;
  }

  @Override
  boolean polls() {
    return caller != null && caller.hello().asksForReceipt();
  }

  @Override
  boolean isStranger() {
    return caller == null;
  }

  private void listen() throws IOException {
    byte[] message = receive(Hello.BYTES + GroupKeys.TAG_BYTES);
    if (message == null) {
      return;
    }
    byte[] body = Arrays.copyOf(message, Hello.BYTES);
    byte[] tag = Arrays.copyOfRange(message, Hello.BYTES, message.length);
    Hello hello = Hello.decode(body).orElseThrow(() -> new ProtocolException("not a hello"));
    TcpGroup party = parties.get(hello.group());
    if (party == null
        || !party.keys().verify(tag, HELLO_TAG, challenge, body)
        || hello.to() != party.rank()
        || hello.from() >= party.size()) {
      dismissed = true;
      send(new byte[] {UNKNOWN}, new byte[GroupKeys.TAG_BYTES]);
      return;
    }
    caller = new Caller(party, hello, party.line(hello.lane(), hello.from()));
    if (!hello.asksForReceipt() && !caller.line().isClosed()) {
      claimed = !onSpare && caller.line().claim(hello.from() < hello.to());
      dismissed = !claimed;
      rule(caller, claimed ? GRANTED : onSpare ? SHORT : CROSSED);
    }
  }

  private void confirm(Caller asker) throws IOException {
    TcpChannel wire = asker.line().wire();
    boolean hopeless =
        asker.line().failure() != null || (wire == null && asker.party().hasFailed());
    if (hopeless || (wire != null && wire.arrivedBytes() >= asker.hello().receiptBytes())) {
      dismissed = true;
      rule(asker, GRANTED);
    } else if (receive(1) != null) {
      // This read is only there to notice a client that has disconnected.
      throw new ProtocolException("bytes after a request for a receipt");
    }
  }

  private void rule(Caller asker, byte verdict) throws IOException {
    byte[] body = {verdict};
    send(body, asker.party().keys().tag(VERDICT_TAG, challenge, asker.hello().encode(), body));
  }
}
