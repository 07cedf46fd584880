package io.ccl.runtime.net;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** A {@link ControlSession} on a socket that never blocks. */
final class SocketConnection implements ControlConnection {
  /** Limits reading, so that one busy connection cannot starve the others. */
  private static final int MOST_READS_AT_ONCE = 256;

  /** Limits a write, since the JDK copies all its buffers however little the socket takes. */
  private static final int MOST_BUFFERS_PER_WRITE = 6;

  private final SocketChannel channel;
  private final SelectionKey selection;
  private final ArrayDeque<ByteBuffer> unsent = new ArrayDeque<>();
  private final ControlSession session;
  private final long createdNanos = System.nanoTime();
  private ByteBuffer incoming;
  private @Nullable IOException writeFailure;
  private boolean finishing;
  private boolean cameToRendezvous;

  SocketConnection(SocketChannel channel, Selector selector, boolean client, int rank, byte[] key)
      throws IOException {
    this.channel = channel;
    channel.configureBlocking(false);
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    this.session =
        new ControlSession(
            client, rank, key, Hmac.random(), bytes -> unsent.add(ByteBuffer.wrap(bytes)));
    this.incoming = ByteBuffer.allocate(session.expectedBytes());
    this.selection = channel.register(selector, SelectionKey.OP_READ, this);
  }

  @Override
  public int peer() {
    return session.peer();
  }

  void acceptGuests(byte[] key, boolean atRendezvous) {
    session.acceptGuests(key);
    cameToRendezvous = atRendezvous;
  }

  @Override
  public boolean isGuest() {
    return cameToRendezvous || session.peer() == ControlSession.GUEST;
  }

  @Override
  public boolean hasOpened() {
    return session.isOpen();
  }

  @Override
  public boolean isConnected() {
    return channel.isConnected();
  }

  @Override
  public InetSocketAddress localAddress() {
    return new InetSocketAddress(channel.socket().getLocalAddress(), 0);
  }

  @Override
  public void send(byte[] payload) {
    if (!finishing && writeFailure == null && channel.isOpen()) {
      session.send(payload);
      flush();
    }
  }

  @Override
  public void finish() {
    finishing = true;
    flush();
  }

  @Override
  public boolean hasUnsent() {
    return !unsent.isEmpty();
  }

  @Override
  public void reset() {
    try {
      channel.setOption(StandardSocketOptions.SO_LINGER, 0);
    } catch (IOException alreadyClosed) {
      // Then there is nothing to reset.
    }
    close();
  }

  @Override
  public void close() {
    unsent.clear();
    ControlReactor.closeQuietly(channel);
  }

  boolean isClosed() {
    return !channel.isOpen();
  }

  long ageNanos() {
    return System.nanoTime() - createdNanos;
  }

  void connect(InetSocketAddress address) throws IOException {
    if (channel.connect(address)) {
      flush();
    } else {
      selection.interestOps(SelectionKey.OP_CONNECT);
    }
  }

  /** Does what the socket is ready for, and returns false at the end of the stream. */
  boolean advance(ControlReactor.Handler handler) throws IOException {
    if (channel.isConnectionPending() && !channel.finishConnect()) {
      return true;
    }
    flush();
    for (int reads = 0; reads < MOST_READS_AT_ONCE && channel.isOpen(); reads++) {
      if (channel.read(incoming) < 0) {
        // A write that met a reset has used up the error, and the read then sees a plain end.
        if (writeFailure != null) {
          throw writeFailure;
        }
        return false;
      }
      if (incoming.hasRemaining()) {
        break;
      }
      deliver(handler);
    }
    return true;
  }

  private void deliver(ControlReactor.Handler handler) throws IOException {
    boolean wasOpen = session.isOpen();
    byte[] payload;
    try {
      payload = session.accept(incoming.array());
    } finally {
      flush();
    }
    incoming = ByteBuffer.allocate(session.expectedBytes());
    if (payload != null) {
      handler.received(this, payload);
    } else if (!wasOpen && session.isOpen()) {
      handler.opened(this);
    }
  }

  private ByteBuffer[] nextUnsent() {
    return unsent.stream().limit(MOST_BUFFERS_PER_WRITE).toArray(ByteBuffer[]::new);
  }

  private void flush() {
    if (!channel.isOpen()) {
      return;
    }
    try {
      while (!unsent.isEmpty() && channel.write(nextUnsent()) > 0) {
        while (!unsent.isEmpty() && !unsent.getFirst().hasRemaining()) {
          unsent.removeFirst();
        }
      }
      if (finishing && unsent.isEmpty()) {
        channel.shutdownOutput();
      }
    } catch (IOException e) {
      writeFailure = e;
      unsent.clear();
    }
    int wanted = SelectionKey.OP_READ | (unsent.isEmpty() ? 0 : SelectionKey.OP_WRITE);
    if (selection.interestOps() != wanted) {
      selection.interestOps(wanted).selector().wakeup();
    }
  }
}
