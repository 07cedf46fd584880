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

/** One rank's listener and links. A stranger holds a few bytes here, for a few seconds at most. */
public final class ControlReactor implements AutoCloseable {
  private static final long HANDSHAKE_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final int MOST_INBOUND_HANDSHAKES = 512;
  private static final int BACKLOG = 4096;
  private static final int MOST_ACCEPTS_AT_ONCE = 64;
  private static final long ACCEPT_AGAIN_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** What happens on links. It is called from {@link #dispatch} only. */
  public interface Handler {
    void opened(ControlConnection link);

    /** Takes a frame. An exception ends the link. */
    void received(ControlConnection link, byte[] payload) throws ProtocolException;

    /** Is told that a link has been closed, with no cause if its stream just ended. */
    void ended(ControlConnection link, @Nullable IOException cause);
  }

  private final Selector selector = Selector.open();
  private final SequencedSet<ControlConnection> inbound = new LinkedHashSet<>();
  private final SequencedSet<ControlConnection> outbound = new LinkedHashSet<>();
  private final DescriptorShortage shortage = new DescriptorShortage();
  private final int rank;
  private final boolean awaitsPausedPeers;
  private @Nullable ServerSocketChannel listener;
  private byte[] listenerKey = {};

  /** Whether the last accept failed. The listener would stay ready, so it is polled instead. */
  private boolean acceptFailed;

  /**
   * Makes one that has no listener yet.
   *
   * @param awaitsPausedPeers whether a call that has connected is left to ring. If it were given
   *     up, a process paused in mid-handshake would open the link on waking, and then find it
   *     broken.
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

  /** Answers those who know the key, on a socket that this then owns. */
  public void listen(ServerSocketChannel channel, byte[] key) throws IOException {
    listener = channel;
    listenerKey = key;
    acceptFailed = false;
    channel.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
  }

  /** Frees the port at once. */
  public void stopListening() throws IOException {
    closeQuietly(listener);
    listener = null;
    // A registered channel keeps its socket until the next selection.
    selector.selectNow();
  }

  public ControlConnection call(InetSocketAddress address, byte[] key) throws IOException {
    SocketChannel channel;
    try {
      channel = SocketChannel.open();
    } catch (IOException e) {
      shortage.record(e);
      throw e;
    }
    try {
      ControlConnection link = new ControlConnection(channel, selector, true, rank, key);
      // Else a call that happens to get a rendezvous port of this host would keep rank 0 off it.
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

  /** Returns words to follow the rank's name, if it has lacked file descriptors for seconds. */
  public Optional<String> lastingShortage() {
    return shortage.lasting();
  }

  /** Resets all links, without telling the handler. */
  public void resetLinks() {
    for (SelectionKey key : List.copyOf(selector.keys())) {
      if (key.attachment() instanceof ControlConnection link) {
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

  /** Ends an {@link #await} from any thread. */
  public void wake() {
    selector.wakeup();
  }

  /** Serves the sockets that {@link #await} found ready. */
  public void dispatch(Handler handler) {
    List<SelectionKey> ready = List.copyOf(selector.selectedKeys());
    selector.selectedKeys().clear();
    for (SelectionKey key : ready) {
      if (key.isValid() && key.attachment() instanceof ControlConnection link) {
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
      outbound.removeIf(ControlConnection::isConnected);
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
    for (int i = 0; i < MOST_ACCEPTS_AT_ONCE && listener != null; i++) {
      SocketChannel channel = tryAccept(listener);
      if (channel == null) {
        return;
      }
      try {
        inbound.add(new ControlConnection(channel, selector, false, rank, listenerKey));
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
      acceptFailed = false;
    } catch (IOException e) {
      // The caller stays in the backlog meanwhile.
      shortage.record(e);
      acceptFailed = true;
    }
    socket.keyFor(selector).interestOps(acceptFailed ? 0 : SelectionKey.OP_ACCEPT);
    return channel;
  }

  private void advance(ControlConnection link, Handler handler) {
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

  private static void expire(
      SequencedSet<ControlConnection> handshakes, int most, Handler handler) {
    while (!handshakes.isEmpty()
        && (handshakes.size() > most || handshakes.getFirst().ageNanos() > HANDSHAKE_NANOS)) {
      ControlConnection oldest = handshakes.removeFirst();
      if (!oldest.isClosed()) {
        oldest.reset();
        handler.ended(oldest, new SocketTimeoutException("it did not answer"));
      }
    }
  }
}
