package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HashMap;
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
 * A rank's listening ports, and the thread that opens and accepts its connections. Because of the
 * thread, a peer can connect while the rank is computing. It sleeps unless a {@link Task} is in
 * progress. It carries data only to resend it on a new connection, or to relay it for other ranks.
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

  private final Map<InetAddress, ServerSocketChannel> listeners;
  private final Settings settings;
  private final Selector selector;
  private final List<InetSocketAddress> rails;
  private final HandshakeTimeout timeouts;
  private final Thread thread;
  private final SecureRandom random = new SecureRandom();
  private final Map<UUID, TcpGroup> groups = new ConcurrentHashMap<>();
  private final Queue<Task> newTasks = new ConcurrentLinkedQueue<>();
  private final Set<Task> tasks = new LinkedHashSet<>();
  private final HeapCheck heapCheck = new HeapCheck();
  // One spare for each direction. With only one, two ranks that request receipts from each other
  // would both be unable to answer.
  private final SpareDescriptor spareForAccept = new SpareDescriptor();
  private final SpareDescriptor spareForConnect = new SpareDescriptor();
  private volatile boolean closed;

  private ConnectionManager(
      Map<InetAddress, ServerSocketChannel> listeners,
      List<InetSocketAddress> rails,
      Settings settings,
      int rank)
      throws IOException {
    this.listeners = listeners;
    this.rails = rails;
    this.settings = settings;
    this.timeouts = HandshakeTimeout.of(settings);
    this.thread =
        Thread.ofPlatform()
            .daemon()
            .name(settings.threadName("ccl-tcp-" + rank))
            .unstarted(this::run);
    this.selector = Selector.open();
  }

  static ConnectionManager open(InetAddress address, Settings settings, int rank) {
    HandshakeTimeout timeouts = HandshakeTimeout.of(settings);
    List<InetAddress> addresses = RailSettings.addresses(settings, address);
    long startNanos = System.nanoTime();
    while (true) {
      try {
        return listen(addresses, settings, rank);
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

  private static ConnectionManager listen(List<InetAddress> addresses, Settings settings, int rank)
      throws IOException {
    Map<InetAddress, ServerSocketChannel> listeners = new HashMap<>();
    ConnectionManager manager = null;
    try {
      List<InetSocketAddress> rails = new ArrayList<>();
      for (InetAddress address : addresses) {
        ServerSocketChannel listener = listeners.get(address);
        if (listener == null) {
          listener = Sockets.listen(address, settings.ports());
          listeners.put(address, listener);
        }
        rails.add((InetSocketAddress) listener.getLocalAddress());
      }
      manager = new ConnectionManager(listeners, List.copyOf(rails), settings, rank);
      for (ServerSocketChannel listener : listeners.values()) {
        listener.register(manager.selector, SelectionKey.OP_ACCEPT);
      }
      manager.spareForAccept.refill();
      manager.spareForConnect.refill();
      manager.thread.start();
      return manager;
    } catch (Throwable e) {
      if (manager != null) {
        manager.release();
      }
      listeners.values().forEach(Sockets::close);
      throw e;
    }
  }

  /** Returns where this rank listens for each rail. */
  List<InetSocketAddress> rails() {
    return rails;
  }

  HandshakeTimeout timeouts() {
    return timeouts;
  }

  Selector selector() {
    return selector;
  }

  /** Frees the descriptor that is kept for connecting, and returns whether it had one. */
  boolean releaseSpare() {
    return spareForConnect.release();
  }

  void warn(String message) {
    Sockets.warn(settings.logLine(message));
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

  /** Has the thread run a task. Any thread may call it. */
  void start(Task task) {
    newTasks.add(task);
    selector.wakeup();
  }

  /** Makes the thread step its tasks now. */
  void wake() {
    selector.wakeup();
  }

  /** Returns the accepting side of a handshake on a tunnel from a peer. */
  Task serve(SelectionKey tunnel) {
    ServerHandshake handshake = newServerHandshake(false);
    handshake.attach(tunnel);
    return handshake;
  }

  private ServerHandshake newServerHandshake(boolean onSpare) {
    byte[] challenge = new byte[Handshake.CHALLENGE_BYTES];
    random.nextBytes(challenge);
    return new ServerHandshake(groups, challenge, timeouts.silence(), onSpare);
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
    listeners.values().forEach(Sockets::close);
    Sockets.close(selector);
    spareForAccept.release();
    spareForConnect.release();
    tasks.forEach(Task::disconnect);
    newTasks.forEach(Task::disconnect);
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
    // Each task handles its own errors, so an OutOfMemoryError that gets here has damaged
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
    if (newTasks.isEmpty() && !closed) {
      selector.select(selectTimeoutMillis());
    } else {
      selector.selectNow();
    }
    // Accept only when a client is waiting: with no descriptor free, Linux fails accept even if
    // none is.
    Set<SelectionKey> ready = selector.selectedKeys();
    // An interrupt from outside would make every select return at once.
    Thread.interrupted();
    heapCheck.require();
    for (Task next = newTasks.peek(); next != null; next = newTasks.peek()) {
      tasks.add(next);
      newTasks.remove();
    }
    try {
      for (ServerSocketChannel listener : listeners.values()) {
        if (ready.contains(listener.keyFor(selector))) {
          acceptClients(listener);
        }
      }
    } finally {
      ready.clear();
    }
    tasks.removeIf(ConnectionManager::step);
    dropSurplusUnauthenticated();
  }

  private boolean hasSpares() {
    return spareForAccept.isHeld() && spareForConnect.isHeld();
  }

  private long selectTimeoutMillis() {
    if (tasks.isEmpty() && hasSpares()) {
      return 0;
    }
    return tasks.stream().anyMatch(Task::polls) ? POLL_MILLIS : DEADLINE_CHECK_MILLIS;
  }

  private static boolean step(Task task) {
    long now = System.nanoTime();
    boolean over;
    try {
      over = task.step(now);
    } catch (Throwable e) {
      over = task.failed(e, now);
    }
    if (over) {
      task.disconnect();
    }
    return over;
  }

  private void acceptClients(ServerSocketChannel listener) {
    // Accept a few at a time, so that a flood cannot evict a rank's connection before its hello is
    // read.
    for (int i = 0; i < MAX_UNAUTHENTICATED / 16; i++) {
      try {
        if (!accept(listener, false)) {
          return;
        }
      } catch (IOException e) {
        Sockets.debug("cannot accept a connection", e);
        acceptOnSpare(listener);
        return;
      }
    }
  }

  /**
   * Accepts one client on the spare descriptor, to give it a receipt or to tell it that this rank
   * is out of descriptors.
   */
  private void acceptOnSpare(ServerSocketChannel listener) {
    try {
      if (spareForAccept.release()) {
        if (!accept(listener, true)) {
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
  private boolean accept(ServerSocketChannel listener, boolean onSpare) throws IOException {
    SocketChannel channel = listener.accept();
    if (channel == null) {
      return false;
    }
    try {
      Sockets.tune(channel, timeouts.silence());
      ServerHandshake handshake = newServerHandshake(onSpare);
      handshake.attach(channel, selector, SelectionKey.OP_READ);
      tasks.add(handshake);
    } catch (Throwable e) {
      // If the client was a rank, it will connect again.
      Sockets.close(channel);
      Sockets.debug("dropped a caller", e);
    }
    return true;
  }

  private void dropSurplusUnauthenticated() {
    List<Task> unauthenticated = tasks.stream().filter(Task::isUnauthenticated).toList();
    for (int i = 0; i < unauthenticated.size() - MAX_UNAUTHENTICATED; i++) {
      unauthenticated.get(i).disconnect();
      tasks.remove(unauthenticated.get(i));
    }
  }
}
