package io.ccl.backend.tcp;

import io.ccl.CclException;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.ProtocolFamily;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.Arrays;

/** The connecting side of a {@link Handshake}. */
final class ClientHandshake extends Handshake {
  private static final long REDIAL_NANOS = 20_000_000;

  private enum Stage {
    IDLE,
    CONNECTING,
    AWAITING_CHALLENGE,
    AWAITING_VERDICT,
    /** Both ranks connected at once, and the peer's connection is the one that will be used. */
    YIELDED,
    ESTABLISHING
  }

  private final Selector selector;
  private final TcpGroup party;
  private final ConnectionSlot line;
  private final Hello hello;
  private final InetSocketAddress address;
  private final HandshakeTimeout patience;
  private final SpareDescriptor spare;
  private final long startNanos = System.nanoTime();
  private long dialNanos = startNanos;
  private Stage stage = Stage.IDLE;
  private byte[] challenge = {};
  private boolean delayed;
  private long delayedNanos;
  private boolean calleeWasShort;

  ClientHandshake(
      Selector selector,
      TcpGroup party,
      Hello hello,
      InetSocketAddress address,
      HandshakeTimeout patience,
      SpareDescriptor spare) {
    this.spare = spare;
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
    // A server that has lost its spare descriptor can no longer report that it is out of
    // descriptors.
    if (calleeWasShort && stage == Stage.AWAITING_CHALLENGE && isLasting(nowNanos)) {
      party.fail(calleeIsShort());
      return true;
    }
    // A receipt has no timeout: it takes as long as the peer leaves its socket buffer full. TCP
    // keepalive detects a
    // dead host.
    boolean unhurried = hello.asksForReceipt() && stage == Stage.AWAITING_VERDICT;
    if (!unhurried && nowNanos - startNanos > patience.silence().toNanos()) {
      return giveUp(
          "no answer in "
              + patience.silence().toMillis()
              + " ms (CCL_HEARTBEAT_TIMEOUT); if a firewall is in the way, open CCL_PORT_RANGE,"
              + " and if it is out of file descriptors, raise ulimit -n");
    }
    return false;
  }

  @Override
  boolean failed(Throwable failure, long nowNanos) {
    if (!(failure instanceof IOException) && stage == Stage.ESTABLISHING) {
      abandon(party, line, failure);
      return true;
    }
    // This rank ran out of descriptors, ports or heap, which is no evidence against the peer.
    if (!(failure instanceof IOException)
        || failure instanceof BindException
        || stage == Stage.IDLE) {
      if (redialUnlessLasting(nowNanos)) {
        return false;
      }
      party.fail(failure instanceof IOException ? noSocket(failure) : failure);
      return true;
    }
    // A server with too many unauthenticated connections closes the oldest, so retry.
    boolean dropped = stage == Stage.AWAITING_CHALLENGE || stage == Stage.AWAITING_VERDICT;
    // Keep asking for a receipt: only a refused connection shows that the peer has gone.
    boolean stillOwed = hello.asksForReceipt() && !(failure instanceof ConnectException);
    if ((dropped || stillOwed)
        && !(failure instanceof ProtocolException)
        && nowNanos - startNanos < patience.silence().toNanos()) {
      redial(nowNanos);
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
      byte[] received = receive(1 + GroupKeys.TAG_BYTES);
      if (received != null
          && obey(received[0], Arrays.copyOfRange(received, 1, received.length), nowNanos)) {
        return true;
      }
    }
    return stage == Stage.ESTABLISHING && establish(party, line, true);
  }

  private void dial() throws IOException {
    SocketChannel channel = openSocket();
    try {
      Sockets.tune(channel, patience.silence());
      attach(channel, selector, SelectionKey.OP_CONNECT);
    } finally {
      if (!isAttached()) {
        Sockets.close(channel);
      }
    }
    stage = Stage.CONNECTING;
    channel.connect(address);
  }

  private SocketChannel openSocket() throws IOException {
    ProtocolFamily family = Sockets.family(address.getAddress());
    try {
      return SocketChannel.open(family);
    } catch (IOException e) {
      // A receipt is needed to close a communicator, which frees descriptors. So it must not wait
      // for one.
      if (hello.asksForReceipt() && spare.release()) {
        return SocketChannel.open(family);
      }
      throw e;
    }
  }

  private void redial(long nowNanos) {
    hangUp();
    stage = Stage.IDLE;
    dialNanos = nowNanos + REDIAL_NANOS;
  }

  /**
   * Schedules another attempt during a shortage at either end. Returns false once the shortage has
   * lasted too long.
   */
  private boolean redialUnlessLasting(long nowNanos) {
    if (!delayed) {
      delayed = true;
      delayedNanos = nowNanos;
    }
    redial(nowNanos);
    return !isLasting(nowNanos);
  }

  private boolean isLasting(long nowNanos) {
    return nowNanos - delayedNanos > patience.shortage().toNanos();
  }

  private CclException noSocket(Throwable failure) {
    return new CclException(
        "rank "
            + party.rank()
            + " has had no socket for a connection to rank "
            + hello.to()
            + " for "
            + patience.shortage().toMillis()
            + " ms ("
            + Sockets.describe(failure)
            + "): "
            + (failure instanceof BindException
                ? "it is out of local ports, so widen net.ipv4.ip_local_port_range"
                : "it is out of file descriptors, so " + Sockets.RAISE_LIMIT),
        failure);
  }

  private CclException calleeIsShort() {
    return new CclException(
        "rank "
            + hello.to()
            + " has had no socket for a connection from rank "
            + party.rank()
            + " for "
            + patience.shortage().toMillis()
            + " ms: it is out of file descriptors, so "
            + Sockets.RAISE_LIMIT);
  }

  /** Acts on the server's verdict, and returns whether the handshake is over. */
  private boolean obey(byte verdict, byte[] tag, long nowNanos) throws ProtocolException {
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
    if (verdict == SHORT) {
      calleeWasShort = true;
      if (redialUnlessLasting(nowNanos)) {
        return false;
      }
      party.fail(calleeIsShort());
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
      // The peer has gone, so there is no need to wait for its receipt.
      line.confirm(Long.MAX_VALUE);
    } else if (concernsLine()) {
      line.fail("connecting to " + Sockets.describe(address) + " failed: " + reason);
    }
    return true;
  }
}
