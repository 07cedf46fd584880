package io.ccl.backend.tcp;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * One end of a new connection, until both ends have proved that they know the group's secret.
 *
 * <pre>
 * callee: challenge (16)
 * caller: hello | tag of challenge and hello (32)
 * callee: verdict (1) | tag of challenge, hello and verdict (32)
 * both:   TLS, if the group uses it
 * </pre>
 *
 * <p>Every message has a fixed size, so a stranger cannot make either end allocate. Only the
 * switchboard's thread touches a handshake.
 */
abstract class Handshake {
  static final int CHALLENGE_BYTES = 16;
  static final String HELLO_TAG = "hello";
  static final String VERDICT_TAG = "verdict";

  /** The lane is open, or the bytes have arrived. */
  static final byte GRANTED = 1;

  /** The callee has dialed too, and its call wins. */
  static final byte CROSSED = 2;

  /** The callee is in no such group, so it has no key to tag this verdict with. */
  static final byte UNKNOWN = 3;

  /** The callee is out of descriptors, and answers with its spare one. */
  static final byte SHORT = 4;

  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  private @Nullable SelectionKey key;
  private ByteBuffer unsent = NOTHING;
  private @Nullable ByteBuffer partial;
  private @Nullable TlsChannel securing;

  /**
   * Does what can be done without blocking.
   *
   * @return whether the handshake is over, one way or another
   */
  abstract boolean step(long nowNanos) throws IOException;

  /**
   * Deals with what {@link #step} threw. Only an {@link IOException} can be the doing of the other
   * end.
   *
   * @return whether the handshake is over
   */
  abstract boolean failed(Throwable failure, long nowNanos);

  /** Returns whether it waits for something that the selector does not report. */
  abstract boolean polls();

  /** Returns whether the other end called, and has proved nothing yet. */
  abstract boolean isStranger();

  final void attach(SocketChannel channel, Selector selector, int interest) throws IOException {
    key = channel.register(selector, interest, this);
  }

  final boolean isAttached() {
    return key != null;
  }

  final SocketChannel channel() {
    return (SocketChannel) key().channel();
  }

  final void send(byte[] first, byte[] second) throws IOException {
    unsent = ByteBuffer.allocate(first.length + second.length).put(first).put(second).flip();
    sent();
  }

  /** Returns whether the kernel has taken the last message. */
  final boolean sent() throws IOException {
    if (unsent.hasRemaining()) {
      channel().write(unsent);
    }
    watch(unsent.hasRemaining());
    return !unsent.hasRemaining();
  }

  /** Returns the next message once it is whole, and reads nothing beyond it. */
  final byte @Nullable [] receive(int bytes) throws IOException {
    if (!sent()) {
      return null;
    }
    ByteBuffer message = partial == null ? ByteBuffer.allocate(bytes) : partial;
    if (channel().read(message) < 0) {
      throw new EOFException("the connection was closed during the handshake");
    }
    partial = message.hasRemaining() ? message : null;
    return partial == null ? message.array() : null;
  }

  /** Secures a granted connection if need be, and returns whether the line has it now. */
  final boolean establish(TcpGroup party, ConnectionSlot line, boolean caller) throws IOException {
    if (!sent()) {
      return false;
    }
    SSLContext tls = party.tls();
    if (tls != null && securing == null) {
      securing = new TlsChannel(new PlainChannel(channel()), tls, party.keys(), caller);
    }
    if (securing != null && !securing.handshake()) {
      watch(!securing.flush());
      return false;
    }
    TcpChannel wire = securing == null ? new PlainChannel(channel()) : securing;
    key().cancel();
    key = null;
    line.install(wire);
    return true;
  }

  /** Ends a granted handshake for a fault of this rank, which the party's transport then throws. */
  final void abandon(TcpGroup party, ConnectionSlot line, Throwable fault) {
    party.fail(fault);
    SelectionKey attached = key;
    if (attached != null) {
      line.hold(attached.channel());
      key = null;
      attached.cancel();
    }
  }

  /** Closes the socket, unless a line has it. */
  final void hangUp() {
    if (key != null) {
      Sockets.close(key.channel());
      key = null;
    }
    unsent = NOTHING;
    partial = null;
    securing = null;
  }

  private void watch(boolean writing) {
    key().interestOps(writing ? SelectionKey.OP_WRITE : SelectionKey.OP_READ);
  }

  private SelectionKey key() {
    return Objects.requireNonNull(key);
  }
}
