package io.ccl.backend.tcp;

import io.ccl.CclException;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.ProtocolFamily;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The connecting side of a {@link Handshake}, up to the verdict. It connects again after a failure,
 * and waits out a shortage of descriptors at either end.
 */
abstract class ClientHandshake extends Handshake {
  private static final long REDIAL_NANOS = 20_000_000;

  enum Stage {
    IDLE,
    CONNECTING,
    AWAITING_CHALLENGE,
    AWAITING_VERDICT,
    ESTABLISHING
  }

  final ConnectionSlot slot;
  final TcpGroup group;
  final Hello hello;
  final HandshakeTimeout timeouts;
  final long startNanos = System.nanoTime();
  Stage stage = Stage.IDLE;

  /** Null if it runs on a tunnel through another rank, which it cannot make again. */
  private final @Nullable InetSocketAddress address;

  private long dialNanos = startNanos;
  private byte[] challenge = {};
  private boolean delayed;
  private long delayedNanos;
  private boolean serverWasShort;

  ClientHandshake(ConnectionSlot slot, Hello hello, @Nullable InetSocketAddress address) {
    this.slot = slot;
    this.group = slot.group;
    this.hello = hello;
    this.address = address;
    this.timeouts = group.manager().timeouts();
  }

  /** Returns whether the handshake has lost its purpose, or has taken too long. */
  abstract boolean isOver(long nowNanos);

  /** Acts on an authentic verdict or on UNKNOWN, and returns whether the handshake is over. */
  abstract boolean onVerdict(byte verdict, long nowNanos) throws IOException;

  /** Acts on a failed connection, and returns whether the handshake is over. */
  abstract boolean onBroken(IOException failure, long nowNanos);

  /** Is told that the server's host has accepted the connection. */
  void onConnected() {}

  /** Returns whether to send the hello, or else to end. */
  boolean mayOffer() {
    return true;
  }

  @Override
  public final boolean step(long nowNanos) throws IOException {
    if (!slot.isCurrent(hello.generation()) || (address == null && stage == Stage.IDLE)) {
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
    return isOver(nowNanos);
  }

  @Override
  public final boolean failed(Throwable failure, long nowNanos) {
    if (failure instanceof IOException broken
        && !(failure instanceof BindException)
        && stage != Stage.IDLE) {
      if (onBroken(broken, nowNanos) || isOver(nowNanos)) {
        return true;
      }
      redial(nowNanos);
      return false;
    }
    if (stage == Stage.ESTABLISHING) {
      abandon(slot, failure);
      return true;
    }
    // This rank ran out of descriptors, ports or heap, which is no evidence against the peer.
    if (stage == Stage.AWAITING_VERDICT && hello.kind() == Hello.Kind.OPEN) {
      slot.reopen(hello.generation());
    }
    if (redialUnlessLasting(nowNanos)) {
      return false;
    }
    group.fail(failure instanceof IOException ? noSocket(failure) : failure);
    return true;
  }

  @Override
  public boolean polls() {
    return stage == Stage.IDLE;
  }

  final boolean hasTimedOut(long nowNanos) {
    return nowNanos - startNanos > timeouts.silence().toNanos();
  }

  /** Acts on the verdict SHORT, and returns whether the handshake is over. */
  final boolean waitOutServerShortage(long nowNanos) {
    serverWasShort = true;
    if (redialUnlessLasting(nowNanos)) {
      return false;
    }
    group.fail(serverShortage());
    return true;
  }

  private boolean advance(long nowNanos) throws IOException {
    if (stage == Stage.IDLE && address != null && nowNanos - dialNanos >= 0) {
      dial(address);
    }
    if (stage == Stage.CONNECTING && channel().finishConnect()) {
      stage = Stage.AWAITING_CHALLENGE;
      onConnected();
    }
    if (stage == Stage.AWAITING_CHALLENGE) {
      byte[] received = receive(CHALLENGE_BYTES);
      if (received != null) {
        if (!mayOffer()) {
          return true;
        }
        challenge = received;
        stage = Stage.AWAITING_VERDICT;
        send(hello.encode(), group.keys().tag(HELLO_TAG, challenge, hello.encode()));
      }
    }
    if (stage == Stage.AWAITING_VERDICT) {
      byte[] received = receive(1 + GroupKeys.TAG_BYTES);
      if (received != null && onVerdict(verified(received), nowNanos)) {
        return true;
      }
    }
    return stage == Stage.ESTABLISHING && establish(slot, hello, true);
  }

  private byte verified(byte[] message) throws ProtocolException {
    byte[] tag = Arrays.copyOfRange(message, 1, message.length);
    byte[] verdict = {message[0]};
    if (verdict[0] != UNKNOWN
        && !group.keys().verify(tag, VERDICT_TAG, challenge, hello.encode(), verdict)) {
      throw new ProtocolException("what answered does not know the job's secret");
    }
    return verdict[0];
  }

  private void dial(InetSocketAddress server) throws IOException {
    SocketChannel channel = openSocket(Sockets.family(server.getAddress()));
    try {
      Sockets.tune(channel, timeouts.silence());
      attach(channel, group.manager().selector(), SelectionKey.OP_CONNECT);
    } finally {
      if (!isAttached()) {
        Sockets.close(channel);
      }
    }
    stage = Stage.CONNECTING;
    channel.connect(server);
  }

  private SocketChannel openSocket(ProtocolFamily family) throws IOException {
    try {
      return SocketChannel.open(family);
    } catch (IOException e) {
      // A receipt is needed to close a communicator, which frees descriptors. So it must not wait
      // for one.
      if (hello.kind() == Hello.Kind.RECEIPT && group.manager().releaseSpare()) {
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
}
