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

/** The caller's end of a {@link Handshake}. */
final class ClientHandshake extends Handshake {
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
    // A callee that has lost its spare descriptor can no longer say that it is short.
    if (calleeWasShort && stage == Stage.AWAITING_CHALLENGE && isLasting(nowNanos)) {
      party.fail(calleeIsShort());
      return true;
    }
    // A receipt takes as long as the peer leaves its socket full; keepalive covers a dead host.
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
    // Running out of descriptors, ports or heap says nothing about the peer.
    if (!(failure instanceof IOException)
        || failure instanceof BindException
        || stage == Stage.IDLE) {
      if (redialUnlessLasting(nowNanos)) {
        return false;
      }
      party.fail(failure instanceof IOException ? noSocket(failure) : failure);
      return true;
    }
    // A callee that is crowded by strangers hangs up on its oldest callers.
    boolean dropped = stage == Stage.AWAITING_CHALLENGE || stage == Stage.AWAITING_VERDICT;
    // Only a refusal shows that the peer has gone.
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
      // Closing a communicator frees descriptors, so it must not wait for one.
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

  /** Waits for a shortage at either end to pass, and returns false once it has lasted too long. */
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

  /** Returns whether the verdict ends the call. */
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
      // The peer has gone, so nothing is owed to it.
      line.confirm(Long.MAX_VALUE);
    } else if (concernsLine()) {
      line.fail("connecting to " + Sockets.describe(address) + " failed: " + reason);
    }
    return true;
  }
}
