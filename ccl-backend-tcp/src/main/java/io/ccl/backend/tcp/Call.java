package io.ccl.backend.tcp;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Arrays;

/** The caller's end of a {@link Handshake}. */
final class Call extends Handshake {
  private static final long REDIAL_NANOS = 20_000_000;

  private enum Stage {
    IDLE,
    CONNECTING,
    AWAITING_CHALLENGE,
    AWAITING_VERDICT,
    /** The callee's own call is to bring the connection. */
    YIELDED,
    ESTABLISHING
  }

  private final Selector selector;
  private final Party party;
  private final Line line;
  private final Hello hello;
  private final InetSocketAddress address;
  private final Duration patience;
  private final long startNanos = System.nanoTime();
  private long dialNanos = startNanos;
  private Stage stage = Stage.IDLE;
  private byte[] challenge = {};

  Call(Selector selector, Party party, Hello hello, InetSocketAddress address, Duration patience) {
    this.selector = selector;
    this.party = party;
    this.line = party.line(hello.lane(), hello.to());
    this.hello = hello;
    this.address = address;
    this.patience = patience;
  }

  @Override
  boolean step(long nowNanos) throws IOException {
    if (line.isClosed() || (!hello.asksForReceipt() && !concernsLine())) {
      return true;
    }
    if (advance(nowNanos)) {
      return true;
    }
    // A receipt takes as long as the peer leaves its socket full; keepalive covers a dead host.
    boolean unhurried = hello.asksForReceipt() && stage == Stage.AWAITING_VERDICT;
    if (!unhurried && nowNanos - startNanos > patience.toNanos()) {
      return giveUp(
          "no answer in "
              + patience.toMillis()
              + " ms (CCL_HEARTBEAT_TIMEOUT); if a firewall is in the way, open CCL_PORT_RANGE");
    }
    return false;
  }

  @Override
  boolean failed(Exception failure, long nowNanos) {
    // A callee that is crowded by strangers hangs up on its oldest callers.
    boolean dropped = stage == Stage.AWAITING_CHALLENGE || stage == Stage.AWAITING_VERDICT;
    // Running out of descriptors or ports does not show that the peer has gone.
    boolean stillOwed = hello.asksForReceipt() && !(failure instanceof ConnectException);
    if ((dropped || stillOwed)
        && !(failure instanceof ProtocolException)
        && nowNanos - startNanos < patience.toNanos()) {
      hangUp();
      stage = Stage.IDLE;
      dialNanos = nowNanos + REDIAL_NANOS;
      return false;
    }
    return giveUp(Sockets.describe(failure));
  }

  @Override
  boolean polls() {
    return stage == Stage.IDLE;
  }

  @Override
  boolean isStranger() {
    return false;
  }

  private boolean advance(long nowNanos) throws IOException {
    if (stage == Stage.IDLE && nowNanos - dialNanos >= 0) {
      dial();
    }
    if (stage == Stage.CONNECTING && channel().finishConnect()) {
      stage = Stage.AWAITING_CHALLENGE;
    }
    if (stage == Stage.AWAITING_CHALLENGE) {
      byte[] received = receive(CHALLENGE_BYTES);
      if (received != null) {
        challenge = received;
        stage = Stage.AWAITING_VERDICT;
        send(hello.encode(), party.keys().tag(HELLO_TAG, challenge, hello.encode()));
      }
    }
    if (stage == Stage.AWAITING_VERDICT) {
      byte[] received = receive(1 + Keys.TAG_BYTES);
      if (received != null && obey(received[0], Arrays.copyOfRange(received, 1, received.length))) {
        return true;
      }
    }
    return stage == Stage.ESTABLISHING && establish(party, line, true);
  }

  private void dial() throws IOException {
    SocketChannel channel = SocketChannel.open(Sockets.family(address.getAddress()));
    try {
      Sockets.tune(channel, patience);
      attach(channel, selector, SelectionKey.OP_CONNECT);
    } finally {
      if (!isAttached()) {
        Sockets.close(channel);
      }
    }
    stage = Stage.CONNECTING;
    channel.connect(address);
  }

  /** Returns whether the verdict ends the call. */
  private boolean obey(byte verdict, byte[] tag) throws ProtocolException {
    if (verdict == UNKNOWN) {
      return giveUp("it has closed this communicator, or belongs to another job");
    }
    if (!party.keys().verify(tag, VERDICT_TAG, challenge, hello.encode(), new byte[] {verdict})) {
      throw new ProtocolException("what answered does not know the job's secret");
    }
    if (hello.asksForReceipt()) {
      line.confirm(hello.receiptBytes());
      return true;
    }
    if (verdict == GRANTED && line.claim(true)) {
      stage = Stage.ESTABLISHING;
    } else {
      hangUp();
      stage = Stage.YIELDED;
    }
    return false;
  }

  private boolean concernsLine() {
    return stage == Stage.ESTABLISHING || line.isDialing();
  }

  private boolean giveUp(String reason) {
    if (hello.asksForReceipt()) {
      // The peer has gone, so nothing is owed to it.
      line.confirm(Long.MAX_VALUE);
    } else if (concernsLine()) {
      line.fail("connecting to " + Sockets.describe(address) + " failed: " + reason);
    }
    return true;
  }
}
