package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.spi.Lane;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.SecureRandom;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * A rank's listening port, and the thread that opens and accepts its connections. Because of the
 * thread, a peer can connect while the rank is computing. It carries no data, and sleeps unless a
 * handshake is in progress.
 *
 * <p>Only {@link #close} ends the thread. It waits out a full heap or a shortage of descriptors,
 * and reports any other fault through the {@link TcpGroup}s.
 */
final class ConnectionManager {
  static final int MAX_UNAUTHENTICATED = 256;
  private static final long POLL_MILLIS = 2;
  private static final long DEADLINE_CHECK_MILLIS = 200;
  private static final long ACCEPT_BACKOFF_NANOS = 10_000_000;
  private static final long FAULT_BACKOFF_NANOS = 100_000_000;

  private final ServerSocketChannel listener;
  private final Selector selector;
  private final InetSocketAddress address;
  private final HandshakeTimeout timeouts;
  private final Thread thread;
  private final SecureRandom random = new SecureRandom();
  private final Map<UUID, TcpGroup> groups = new ConcurrentHashMap<>();
  private final Queue<ClientHandshake> newHandshakes = new ConcurrentLinkedQueue<>();
  private final Set<Handshake> handshakes = new LinkedHashSet<>();
  private final HeapCheck heapCheck = new HeapCheck();
  // One spare for each direction. With only one, two ranks that request receipts from each other
  // would both be unable to answer.
  private final SpareDescriptor spareForAccept = new SpareDescriptor();
  private final SpareDescriptor spareForConnect = new SpareDescriptor();
  private volatile boolean closed;

  private ConnectionManager(
      ServerSocketChannel listener, HandshakeTimeout timeouts, String threadName)
      throws IOException {
    this.listener = listener;
    this.address = (InetSocketAddress) listener.getLocalAddress();
    this.timeouts = timeouts;
    this.selector = Selector.open();
    listener.register(selector, SelectionKey.OP_ACCEPT);
    this.thread = Thread.ofPlatform().daemon().name(threadName).unstarted(this::run);
  }

  static ConnectionManager open(InetAddress address, Settings settings, int rank) {
    HandshakeTimeout timeouts = HandshakeTimeout.of(settings);
    long startNanos = System.nanoTime();
    while (true) {
      try {
        return start(
            Sockets.listen(address, settings.ports()),
            timeouts,
            settings.threadName("ccl-tcp-" + rank));
      } catch (IOException e) {
        if (System.nanoTime() - startNanos > timeouts.shortage().toNanos()
            || Thread.currentThread().isInterrupted()) {
          throw new CclException(
              "the tcp backend cannot open a socket: "
                  + Sockets.describe(e)
                  + "; if file descriptors have run out, "
                  + Sockets.RAISE_LIMIT,
              e);
        }
        LockSupport.parkNanos(ACCEPT_BACKOFF_NANOS);
      }
    }
  }

  private static ConnectionManager start(
      ServerSocketChannel listener, HandshakeTimeout timeouts, String threadName)
      throws IOException {
    ConnectionManager manager = null;
    try {
      manager = new ConnectionManager(listener, timeouts, threadName);
      manager.spareForAccept.refill();
      manager.spareForConnect.refill();
      manager.thread.start();
      return manager;
    } catch (Throwable e) {
      if (manager != null) {
        manager.release();
      }
      Sockets.close(listener);
      throw e;
    }
  }

  InetSocketAddress address() {
    return address;
  }

  void add(TcpGroup group) {
    groups.put(group.id(), group);
  }

  /** Closes a group's connections, and refuses new ones for it. */
  void remove(TcpGroup group) {
    groups.remove(group.id(), group);
    group.close();
    selector.wakeup();
  }

  /**
   * Starts a handshake: to open a lane if {@code receiptBytes} is 0, and otherwise to get a
   * receipt. The outcome appears in the group's {@link ConnectionSlot}.
   */
  void startHandshake(
      TcpGroup group, Lane lane, int peer, InetSocketAddress server, long receiptBytes) {
    Hello hello = new Hello(group.id(), lane, group.rank(), peer, receiptBytes, UUID.randomUUID());
    newHandshakes.add(
        new ClientHandshake(selector, group, hello, server, timeouts, spareForConnect));
    selector.wakeup();
  }

  /** Returns once the port is free and the thread has ended. */
  void close() {
    closed = true;
    selector.wakeup();
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    release();
  }

  private synchronized void release() {
    Sockets.close(listener);
    Sockets.close(selector);
    spareForAccept.release();
    spareForConnect.release();
    handshakes.forEach(Handshake::disconnect);
    groups.values().forEach(TcpGroup::close);
  }

  // The catch block calls no method: on a full heap, even linking a first call can throw.
  private void run() {
    Throwable fault = null;
    while (!closed) {
      try {
        if (fault != null) {
          recover(fault);
          fault = null;
        }
        serve();
      } catch (Throwable e) {
        fault = fault == null ? e : fault;
      }
    }
  }

  private void recover(Throwable fault) {
    Thread.interrupted();
    LockSupport.parkNanos(FAULT_BACKOFF_NANOS);
    // Each handshake handles its own errors, so an OutOfMemoryError that gets here has damaged
    // none.
    if (!(fault instanceof OutOfMemoryError)) {
      for (TcpGroup group : groups.values()) {
        group.fail(fault);
      }
    }
  }

  private void serve() throws IOException {
    if (!hasSpares()) {
      // A closed socket that was registered keeps its descriptor until the next selection.
      selector.selectNow();
      spareForAccept.refill();
      spareForConnect.refill();
    }
    // The selectNow above may have consumed a wake-up, so check before blocking.
    if (newHandshakes.isEmpty() && !closed) {
      selector.select(selectTimeoutMillis());
    } else {
      selector.selectNow();
    }
    // Accept only when a client is waiting: with no descriptor free, Linux fails accept even if
    // none is.
    boolean clientWaits = selector.selectedKeys().contains(listener.keyFor(selector));
    selector.selectedKeys().clear();
    // An interrupt from outside would make every select return at once.
    Thread.interrupted();
    heapCheck.require();
    for (ClientHandshake next = newHandshakes.peek(); next != null; next = newHandshakes.peek()) {
      handshakes.add(next);
      newHandshakes.remove();
    }
    if (clientWaits) {
      acceptClients();
    }
    handshakes.removeIf(ConnectionManager::step);
    dropSurplusUnauthenticated();
  }

  private boolean hasSpares() {
    return spareForAccept.isHeld() && spareForConnect.isHeld();
  }

  private long selectTimeoutMillis() {
    if (handshakes.isEmpty() && hasSpares()) {
      return 0;
    }
    return handshakes.stream().anyMatch(Handshake::polls) ? POLL_MILLIS : DEADLINE_CHECK_MILLIS;
  }

  private static boolean step(Handshake handshake) {
    long now = System.nanoTime();
    boolean over;
    try {
      over = handshake.step(now);
    } catch (Throwable e) {
      over = handshake.failed(e, now);
    }
    if (over) {
      handshake.disconnect();
    }
    return over;
  }

  private void acceptClients() {
    // Accept a few at a time, so that a flood cannot evict a rank's connection before its hello is
    // read.
    for (int i = 0; i < MAX_UNAUTHENTICATED / 16; i++) {
      try {
        if (!accept(false)) {
          return;
        }
      } catch (IOException e) {
        Sockets.debug("cannot accept a connection", e);
        acceptOnSpare();
        return;
      }
    }
  }

  /**
   * Accepts one client on the spare descriptor, to give it a receipt or to tell it that this rank
   * is out of descriptors.
   */
  private void acceptOnSpare() {
    try {
      if (spareForAccept.release()) {
        if (!accept(true)) {
          spareForAccept.refill();
        }
        return;
      }
    } catch (IOException e) {
      Sockets.debug("another thread took the spare descriptor", e);
    }
    LockSupport.parkNanos(ACCEPT_BACKOFF_NANOS);
  }

  /** Accepts one connection, and returns false if none was waiting. */
  private boolean accept(boolean onSpare) throws IOException {
    SocketChannel channel = listener.accept();
    if (channel == null) {
      return false;
    }
    try {
      Sockets.tune(channel, timeouts.silence());
      byte[] challenge = new byte[Handshake.CHALLENGE_BYTES];
      random.nextBytes(challenge);
      ServerHandshake handshake =
          new ServerHandshake(groups, challenge, timeouts.silence(), onSpare);
      handshake.attach(channel, selector, SelectionKey.OP_READ);
      handshakes.add(handshake);
    } catch (Throwable e) {
      // If the client was a rank, it will connect again.
      Sockets.close(channel);
      Sockets.debug("dropped a caller", e);
    }
    return true;
  }

  private void dropSurplusUnauthenticated() {
    List<Handshake> unauthenticated =
        handshakes.stream().filter(Handshake::isUnauthenticated).toList();
    for (int i = 0; i < unauthenticated.size() - MAX_UNAUTHENTICATED; i++) {
      unauthenticated.get(i).disconnect();
      handshakes.remove(unauthenticated.get(i));
    }
  }
}
