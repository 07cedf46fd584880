package io.ccl.runtime.net;

import java.io.Closeable;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A selector with one rank's listening sockets and connections. A client that has not proved that
 * it knows the key gets only a few bytes of memory, for a few seconds.
 */
public final class ControlReactor implements ControlSockets, AutoCloseable {
  private static final long HANDSHAKE_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final int MOST_INBOUND_HANDSHAKES = 512;
  private static final int BACKLOG = 4096;
  private static final int MOST_ACCEPTS_AT_ONCE = 64;
  private static final long ACCEPT_AGAIN_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** Takes the events of connections. Only {@link #dispatch} calls it. */
  public interface Handler {
    void opened(ControlConnection link);

    /** Takes a frame. An exception ends the connection. */
    void received(ControlConnection link, byte[] payload) throws ProtocolException;

    /** Takes the end of a connection. The cause is null for a plain end of stream. */
    void ended(ControlConnection link, @Nullable IOException cause);
  }

  private final Selector selector = Selector.open();
  private final SequencedSet<SocketConnection> inbound = new LinkedHashSet<>();
  private final SequencedSet<SocketConnection> outbound = new LinkedHashSet<>();
  private final DescriptorShortage shortage = new DescriptorShortage();
  private final int rank;
  private final boolean awaitsPausedPeers;
  private @Nullable ServerSocketChannel listener;
  private byte[] listenerKey = {};
  private @Nullable ServerSocketChannel rendezvous;
  private byte @Nullable [] tokenKey;

  /** Whether the last accept failed. The listener would stay ready, so it is polled instead. */
  private boolean acceptFailed;

  /**
   * Makes a reactor that does not listen yet.
   *
   * @param awaitsPausedPeers whether an outbound handshake has no time limit once TCP has
   *     connected. With a limit, a paused peer would finish the handshake on waking, and then find
   *     the connection broken.
   */
  public ControlReactor(int rank, boolean awaitsPausedPeers) throws IOException {
    this.rank = rank;
    this.awaitsPausedPeers = awaitsPausedPeers;
  }

  /** Returns a socket that listens on exactly this address and port. */
  public static ServerSocketChannel bind(InetAddress address, int port) throws IOException {
    ServerSocketChannel channel =
        address instanceof Inet4Address && !address.isAnyLocalAddress()
            ? ServerSocketChannel.open(StandardProtocolFamily.INET)
            : ServerSocketChannel.open();
    try {
      channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      return channel.bind(new InetSocketAddress(address, port), BACKLOG);
    } catch (IOException | RuntimeException e) {
      closeQuietly(channel);
      throw e;
    }
  }

  public static void closeQuietly(@Nullable Closeable resource) {
    try {
      if (resource != null) {
        resource.close();
      }
    } catch (IOException ignored) {
      // It is released all the same, and nothing that was written depends on it.
    }
  }

  /** Accepts clients that know the key. The reactor then owns the socket. */
  public void listen(ServerSocketChannel channel, byte[] key) throws IOException {
    listener = channel;
    listenerKey = key;
    acceptFailed = false;
    channel.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
  }

  /** Also accepts guests that know the token from which this key was made. */
  void acceptGuests(byte[] keyOfToken) {
    tokenKey = keyOfToken;
  }

  /** Accepts guests at a second address, and returns false if that cannot be bound now. */
  boolean tryListenForGuests(InetSocketAddress address) {
    ServerSocketChannel channel = null;
    try {
      channel = bind(address.getAddress(), address.getPort());
      channel.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
      rendezvous = channel;
      return true;
    } catch (IOException taken) {
      closeQuietly(channel);
      return false;
    }
  }

  /** Frees the second address, at the next selection. */
  void stopListeningForGuests() {
    closeQuietly(rendezvous);
    rendezvous = null;
  }

  /** Frees the port at once. */
  public void stopListening() throws IOException {
    closeQuietly(listener);
    listener = null;
    // A registered channel keeps its socket until the next selection.
    selector.selectNow();
  }

  @Override
  public ControlConnection call(InetSocketAddress address, byte[] key) throws IOException {
    SocketChannel channel;
    try {
      channel = SocketChannel.open();
    } catch (IOException e) {
      shortage.record(e);
      throw e;
    }
    try {
      SocketConnection link = new SocketConnection(channel, selector, true, rank, key);
      // Otherwise rank 0 could not bind a rendezvous port that this socket happens to get.
      channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      link.connect(address);
      outbound.add(link);
      return link;
    } catch (IOException | RuntimeException e) {
      closeQuietly(channel);
      throw e instanceof IOException known ? known : new IOException(e.toString(), e);
    } catch (Error e) {
      closeQuietly(channel);
      throw e;
    }
  }

  @Override
  public Optional<String> lastingShortage() {
    return shortage.lasting();
  }

  @Override
  public void resetLinks() {
    for (SelectionKey key : List.copyOf(selector.keys())) {
      if (key.attachment() instanceof SocketConnection link) {
        link.reset();
      }
    }
    inbound.clear();
    outbound.clear();
  }

  /** Waits until a socket is ready, a wake-up, an interrupt or the end of the time. */
  public void await(long nanos) throws IOException {
    if (nanos <= 0 || !selector.selectedKeys().isEmpty()) {
      selector.selectNow();
    } else {
      boolean handshakes = !inbound.isEmpty() || !outbound.isEmpty();
      long most = acceptFailed ? ACCEPT_AGAIN_NANOS : handshakes ? HANDSHAKE_NANOS / 10 : nanos;
      selector.select(1 + Math.min(nanos, most) / 1_000_000);
    }
  }

  @Override
  public void wake() {
    selector.wakeup();
  }

  @Override
  public void dispatch(Handler handler) {
    List<SelectionKey> ready = List.copyOf(selector.selectedKeys());
    selector.selectedKeys().clear();
    for (SelectionKey key : ready) {
      if (key.isValid() && key.attachment() instanceof SocketConnection link) {
        advance(link, handler);
      } else if (key.isValid()) {
        accept();
      }
    }
    if (acceptFailed) {
      accept();
    }
    expire(inbound, MOST_INBOUND_HANDSHAKES, handler);
    if (awaitsPausedPeers) {
      outbound.removeIf(SocketConnection::isConnected);
    }
    expire(outbound, Integer.MAX_VALUE, handler);
  }

  @Override
  public void close() {
    closeQuietly(listener);
    if (selector.isOpen()) {
      for (SelectionKey key : List.copyOf(selector.keys())) {
        closeQuietly(key.channel());
      }
    }
    closeQuietly(selector);
  }

  private void accept() {
    acceptFailed = false;
    if (listener != null) {
      accept(listener, listenerKey, false);
    }
    // A process that takes the rendezvous for that of a new job proves the token's own key.
    if (rendezvous != null && tokenKey != null) {
      accept(rendezvous, tokenKey, true);
    }
  }

  private void accept(ServerSocketChannel socket, byte[] key, boolean isRendezvous) {
    for (int i = 0; i < MOST_ACCEPTS_AT_ONCE; i++) {
      SocketChannel channel = tryAccept(socket);
      if (channel == null) {
        return;
      }
      try {
        SocketConnection link = new SocketConnection(channel, selector, false, rank, key);
        if (tokenKey != null) {
          link.acceptGuests(ControlSession.guestKey(tokenKey), isRendezvous);
        }
        inbound.add(link);
      } catch (IOException goneAlready) {
        closeQuietly(channel);
      } catch (Error e) {
        closeQuietly(channel);
        throw e;
      }
    }
  }

  private @Nullable SocketChannel tryAccept(ServerSocketChannel socket) {
    SocketChannel channel = null;
    try {
      channel = socket.accept();
    } catch (IOException e) {
      // The client stays in the backlog meanwhile.
      shortage.record(e);
      acceptFailed = true;
    }
    socket.keyFor(selector).interestOps(acceptFailed ? 0 : SelectionKey.OP_ACCEPT);
    return channel;
  }

  private void advance(SocketConnection link, Handler handler) {
    try {
      if (!link.advance(handler)) {
        link.close();
        handler.ended(link, null);
      }
    } catch (IOException e) {
      if (link.hasOpened()) {
        link.reset();
      } else {
        link.close();
      }
      handler.ended(link, e);
    }
    if (link.hasOpened() || link.isClosed()) {
      inbound.remove(link);
      outbound.remove(link);
    }
  }

  private static void expire(SequencedSet<SocketConnection> handshakes, int most, Handler handler) {
    while (!handshakes.isEmpty()
        && (handshakes.size() > most || handshakes.getFirst().ageNanos() > HANDSHAKE_NANOS)) {
      SocketConnection oldest = handshakes.removeFirst();
      if (!oldest.isClosed()) {
        oldest.reset();
        handler.ended(oldest, new SocketTimeoutException("it did not answer"));
      }
    }
  }
}
