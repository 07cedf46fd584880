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
 * One side of the handshake in which both ends of a new connection prove that they know the group's
 * secret. Sizes are in bytes.
 *
 * <pre>
 * server: challenge (16)
 * client: hello | tag of challenge and hello (32)
 * server: verdict (1) | tag of challenge, hello and verdict (32)
 * both:   TLS, if the group uses it
 * </pre>
 *
 * <p>Every message has a fixed size, so an unauthenticated peer cannot choose how much is
 * allocated. Only the {@link ConnectionManager}'s thread uses a handshake.
 */
abstract class Handshake implements Task {
  static final int CHALLENGE_BYTES = 16;
  static final String HELLO_TAG = "hello";
  static final String VERDICT_TAG = "verdict";

  /** Verdict: the lane is open or, in reply to a request for a receipt, the bytes have arrived. */
  static final byte GRANTED = 1;

  /** Verdict: the server is also connecting to the client, and its connection wins. */
  static final byte CROSSED = 2;

  /**
   * Verdict: the server knows no such group or is closing it, or the hello is not valid for it.
   * This verdict's tag is not checked.
   */
  static final byte UNKNOWN = 3;

  /** Verdict: the server is out of descriptors, and is answering on its spare one. */
  static final byte SHORT = 4;

  /** Verdict: the server is at a later generation of connections. */
  static final byte STALE = 5;

  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  private @Nullable SelectionKey key;
  private ByteBuffer unsent = NOTHING;
  private @Nullable ByteBuffer partial;
  private @Nullable TlsChannel securing;

  final void attach(SocketChannel channel, Selector selector, int interest) throws IOException {
    key = channel.register(selector, interest, this);
  }

  /** Continues on a socket that another handshake has finished with. */
  final void attach(SelectionKey connected) {
    key = connected;
  }

  /** Gives up the socket without closing it. */
  final SelectionKey detach() {
    SelectionKey attached = key();
    key = null;
    return attached;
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

  /** Writes what is left of the last message, and returns whether all of it has been written. */
  final boolean sent() throws IOException {
    if (unsent.hasRemaining()) {
      channel().write(unsent);
    }
    watch(unsent.hasRemaining());
    return !unsent.hasRemaining();
  }

  /**
   * Returns the next message, or null until all of it has arrived. It never reads past the message.
   */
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

  /**
   * Runs the TLS handshake of a granted connection, if the group uses TLS. Returns true once the
   * connection is in its slot.
   */
  final boolean establish(ConnectionSlot slot, Hello hello, boolean client) throws IOException {
    TcpGroup group = slot.group;
    if (!sent()) {
      return false;
    }
    SSLContext tls = group.tls();
    if (tls != null && securing == null) {
      securing = new TlsChannel(new PlainChannel(channel()), tls, group.keys(), client);
    }
    if (securing != null && !securing.handshake()) {
      watch(!securing.flush());
      return false;
    }
    TcpChannel channel = securing == null ? new PlainChannel(channel()) : securing;
    key().cancel();
    key = null;
    slot.install(hello.generation(), hello.rail(), channel);
    return true;
  }

  /**
   * Ends a granted handshake because of a fault in this rank. The group's transport then throws
   * that fault.
   */
  final void abandon(ConnectionSlot slot, Throwable fault) {
    slot.group.fail(fault);
    SelectionKey attached = key;
    if (attached != null) {
      slot.hold(attached.channel());
      key = null;
      attached.cancel();
    }
  }

  /** Closes the socket, unless it has been handed to a slot. */
  @Override
  public final void disconnect() {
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
