package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.spi.Lane;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.SecureRandom;
import java.time.Duration;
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
 * A rank's listening port, and the thread that makes and answers its calls. It lets a peer connect
 * while the rank computes. It carries no data, and sleeps unless a handshake is under way.
 */
final class Switchboard {
  static final int MAX_STRANGERS = 256;
  private static final long POLL_MILLIS = 2;
  private static final long DEADLINE_CHECK_MILLIS = 200;
  private static final long ACCEPT_BACKOFF_NANOS = 50_000_000;

  private final ServerSocketChannel listener;
  private final Selector selector;
  private final InetSocketAddress address;
  private final Duration patience;
  private final Thread thread;
  private final SecureRandom random = new SecureRandom();
  private final Map<UUID, Party> parties = new ConcurrentHashMap<>();
  private final Queue<Call> newCalls = new ConcurrentLinkedQueue<>();
  private final Set<Handshake> handshakes = new LinkedHashSet<>();
  private volatile boolean closed;

  private Switchboard(ServerSocketChannel listener, Duration patience, int rank)
      throws IOException {
    this.listener = listener;
    this.address = (InetSocketAddress) listener.getLocalAddress();
    this.patience = patience;
    this.selector = Selector.open();
    listener.register(selector, SelectionKey.OP_ACCEPT);
    this.thread = Thread.ofPlatform().daemon().name("ccl-tcp-" + rank).unstarted(this::run);
  }

  static Switchboard open(InetAddress address, Settings settings, int rank) {
    Duration patience = settings.heartbeatTimeout();
    ServerSocketChannel listener = null;
    try {
      listener = Sockets.listen(address, settings.ports());
      Switchboard board = new Switchboard(listener, patience, rank);
      board.thread.start();
      return board;
    } catch (IOException e) {
      if (listener != null) {
        Sockets.close(listener);
      }
      throw new CclException("the tcp backend cannot open a socket: " + Sockets.describe(e), e);
    }
  }

  InetSocketAddress address() {
    return address;
  }

  void add(Party party) {
    parties.put(party.id(), party);
  }

  /** Closes a party's connections, and turns its callers away from now on. */
  void remove(Party party) {
    parties.remove(party.id(), party);
    party.close();
    selector.wakeup();
  }

  /** Starts a call, whose outcome appears in the party's {@link Line}. */
  void call(Party party, Lane lane, int peer, InetSocketAddress callee, long receiptBytes) {
    Hello hello = new Hello(party.id(), lane, party.rank(), peer, receiptBytes, UUID.randomUUID());
    newCalls.add(new Call(selector, party, hello, callee, patience));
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
  }

  private void run() {
    try {
      while (!closed) {
        selector.select(patienceMillis());
        // An interrupt from outside would make every select return at once.
        Thread.interrupted();
        selector.selectedKeys().clear();
        for (Call call = newCalls.poll(); call != null; call = newCalls.poll()) {
          handshakes.add(call);
        }
        acceptCallers();
        handshakes.removeIf(Switchboard::step);
        dropSurplusStrangers();
      }
    } catch (IOException e) {
      Sockets.LOG.log(Level.ERROR, "the tcp backend can no longer make connections", e);
    } finally {
      handshakes.forEach(Handshake::hangUp);
      parties.values().forEach(Party::close);
      Sockets.close(listener);
      Sockets.close(selector);
    }
  }

  private long patienceMillis() {
    if (handshakes.isEmpty()) {
      return 0;
    }
    return handshakes.stream().anyMatch(Handshake::polls) ? POLL_MILLIS : DEADLINE_CHECK_MILLIS;
  }

  private static boolean step(Handshake handshake) {
    long now = System.nanoTime();
    boolean over;
    try {
      over = handshake.step(now);
    } catch (IOException | RuntimeException e) {
      over = handshake.failed(e, now);
    }
    if (over) {
      handshake.hangUp();
    }
    return over;
  }

  private void acceptCallers() {
    // A few at a time, so that a flood cannot push a caller out before it has been heard.
    for (int i = 0; i < MAX_STRANGERS / 16; i++) {
      SocketChannel channel = null;
      try {
        channel = listener.accept();
        if (channel == null) {
          return;
        }
        Sockets.tune(channel, patience);
        byte[] challenge = new byte[Handshake.CHALLENGE_BYTES];
        random.nextBytes(challenge);
        Answer answer = new Answer(parties, challenge, patience);
        answer.attach(channel, selector, SelectionKey.OP_READ);
        handshakes.add(answer);
      } catch (IOException e) {
        if (channel == null) {
          Sockets.LOG.log(Level.WARNING, "cannot accept a connection: {0}", Sockets.describe(e));
          LockSupport.parkNanos(ACCEPT_BACKOFF_NANOS);
          return;
        }
        Sockets.close(channel);
      }
    }
  }

  private void dropSurplusStrangers() {
    List<Handshake> strangers = handshakes.stream().filter(Handshake::isStranger).toList();
    for (int i = 0; i < strangers.size() - MAX_STRANGERS; i++) {
      strangers.get(i).hangUp();
      handshakes.remove(strangers.get(i));
    }
  }
}
