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
  private final TcpGroup group;
  private final ConnectionSlot slot;
  private final Hello hello;
  private final InetSocketAddress address;
  private final HandshakeTimeout timeouts;
  private final SpareDescriptor spare;
  private final long startNanos = System.nanoTime();
  private long dialNanos = startNanos;
  private Stage stage = Stage.IDLE;
  private byte[] challenge = {};
  private boolean delayed;
  private long delayedNanos;
  private boolean serverWasShort;

  ClientHandshake(
      Selector selector,
      TcpGroup group,
      Hello hello,
      InetSocketAddress address,
      HandshakeTimeout timeouts,
      SpareDescriptor spare) {
    this.spare = spare;
    this.selector = selector;
    this.group = group;
    this.slot = group.slot(hello.lane(), hello.to());
    this.hello = hello;
    this.address = address;
    this.timeouts = timeouts;
  }

  @Override
  boolean step(long nowNanos) throws IOException {
    if (slot.isClosed() || (!hello.asksForReceipt() && !ownsSlot())) {
      return true;
    }
    if (advance(nowNanos)) {
      return true;
    }
    // A server that has lost its spare descriptor can no longer report that it is out of
    // descriptors.
    if (serverWasShort && stage == Stage.AWAITING_CHALLENGE && isLasting(nowNanos)) {
      group.fail(serverShortage());
      return true;
    }
    // A receipt has no timeout: it takes as long as the peer leaves its socket buffer full. TCP
    // keepalive detects a dead host.
    boolean untimed = hello.asksForReceipt() && stage == Stage.AWAITING_VERDICT;
    if (!untimed && nowNanos - startNanos > timeouts.silence().toNanos()) {
      return giveUp(
          "no answer in "
              + timeouts.silence().toMillis()
              + " ms (CCL_HEARTBEAT_TIMEOUT); if a firewall is in the way, open CCL_PORT_RANGE,"
              + " and if it is out of file descriptors, raise ulimit -n");
    }
    return false;
  }

  @Override
  boolean failed(Throwable failure, long nowNanos) {
    if (!(failure instanceof IOException) && stage == Stage.ESTABLISHING) {
      abandon(group, slot, failure);
      return true;
    }
    // This rank ran out of descriptors, ports or heap, which is no evidence against the peer.
    if (!(failure instanceof IOException)
        || failure instanceof BindException
        || stage == Stage.IDLE) {
      if (redialUnlessLasting(nowNanos)) {
        return false;
      }
      group.fail(failure instanceof IOException ? noSocket(failure) : failure);
      return true;
    }
    // A server with too many unauthenticated connections closes the oldest, so retry.
    boolean dropped = stage == Stage.AWAITING_CHALLENGE || stage == Stage.AWAITING_VERDICT;
    // Keep asking for a receipt: only a refused connection shows that the peer has gone.
    boolean needsReceipt = hello.asksForReceipt() && !(failure instanceof ConnectException);
    if ((dropped || needsReceipt)
        && !(failure instanceof ProtocolException)
        && nowNanos - startNanos < timeouts.silence().toNanos()) {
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
  boolean isUnauthenticated() {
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
        send(hello.encode(), group.keys().tag(HELLO_TAG, challenge, hello.encode()));
      }
    }
    if (stage == Stage.AWAITING_VERDICT) {
      byte[] received = receive(1 + GroupKeys.TAG_BYTES);
      if (received != null
          && onVerdict(received[0], Arrays.copyOfRange(received, 1, received.length), nowNanos)) {
        return true;
      }
    }
    return stage == Stage.ESTABLISHING && establish(group, slot, true);
  }

  private void dial() throws IOException {
    SocketChannel channel = openSocket();
    try {
      Sockets.tune(channel, timeouts.silence());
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
    disconnect();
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
    return nowNanos - delayedNanos > timeouts.shortage().toNanos();
  }

  private CclException noSocket(Throwable failure) {
    return new CclException(
        "rank "
            + group.rank()
            + " has had no socket for a connection to rank "
            + hello.to()
            + " for "
            + timeouts.shortage().toMillis()
            + " ms ("
            + Sockets.describe(failure)
            + "): "
            + (failure instanceof BindException
                ? "it is out of local ports, so widen net.ipv4.ip_local_port_range"
                : "it is out of file descriptors, so " + Sockets.RAISE_LIMIT),
        failure);
  }

  private CclException serverShortage() {
    return new CclException(
        "rank "
            + hello.to()
            + " has had no socket for a connection from rank "
            + group.rank()
            + " for "
            + timeouts.shortage().toMillis()
            + " ms: it is out of file descriptors, so "
            + Sockets.RAISE_LIMIT);
  }

  /** Acts on the server's verdict, and returns whether the handshake is over. */
  private boolean onVerdict(byte verdict, byte[] tag, long nowNanos) throws ProtocolException {
    if (verdict == UNKNOWN) {
      return giveUp("it has closed this communicator, or belongs to another job");
    }
    if (!group.keys().verify(tag, VERDICT_TAG, challenge, hello.encode(), new byte[] {verdict})) {
      throw new ProtocolException("what answered does not know the job's secret");
    }
    if (hello.asksForReceipt()) {
      slot.confirm(hello.receiptBytes());
      return true;
    }
    if (verdict == SHORT) {
      serverWasShort = true;
      if (redialUnlessLasting(nowNanos)) {
        return false;
      }
      group.fail(serverShortage());
      return true;
    }
    if (verdict == GRANTED && slot.claim(true)) {
      stage = Stage.ESTABLISHING;
    } else {
      disconnect();
      stage = Stage.YIELDED;
    }
    return false;
  }

  private boolean ownsSlot() {
    return stage == Stage.ESTABLISHING || slot.isDialing();
  }

  private boolean giveUp(String reason) {
    if (hello.asksForReceipt()) {
      // The peer has gone, so there is no need to wait for its receipt.
      slot.confirm(Long.MAX_VALUE);
    } else if (ownsSlot()) {
      slot.fail("connecting to " + Sockets.describe(address) + " failed: " + reason);
    }
    return true;
  }
}
