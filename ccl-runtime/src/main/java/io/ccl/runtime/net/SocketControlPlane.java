package io.ccl.runtime.net;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** The control plane of a process: runs a {@link FailureDetector} on TCP sockets and a thread. */
public final class SocketControlPlane implements ControlPlane {
  /** How often a rank tries to take over the rendezvous from another rank of its host. */
  private static final long LISTEN_AGAIN_NANOS = 200_000_000;

  private final HeapReserve reserve = new HeapReserve();
  private final ControlLock lock = new ControlLock(this::outOfMemory);
  private final ControlReactor reactor;
  private final FailureDetector detector;
  private final Thread thread;
  private long refilledAt;
  private List<InetSocketAddress> unboundRendezvous = List.of();
  private long listenAt;

  /** Takes over the socket that listens on this rank's address. */
  public SocketControlPlane(
      FailureDetector.Config config, ServerSocketChannel socket, String threadName)
      throws IOException {
    this.reactor = new ControlReactor(config.rank(), true);
    reactor.listen(socket, config.key());
    this.detector = new FailureDetector(config, reactor, lock, System::nanoTime);
    this.thread = Thread.ofPlatform().name(threadName).daemon().unstarted(this::serve);
  }

  @Override
  public ControlLock lock() {
    return lock;
  }

  @Override
  public void start(Listener listener) {
    detector.start(listener);
    thread.start();
  }

  @Override
  public void send(int to, long communicator, ControlMessage message) {
    detector.send(to, communicator, message);
  }

  @Override
  public void watch(int other) {
    detector.watch(other);
  }

  @Override
  public void expel(int other) {
    detector.expel(other);
  }

  @Override
  public void forget(int other) {
    detector.forget(other);
  }

  @Override
  public void serveGuests(ControlReactor.Handler guests, byte[] tokenKey) {
    reactor.acceptGuests(tokenKey);
    detector.serveGuests(guests);
  }

  @Override
  public void listenForGuests(List<InetSocketAddress> addresses) {
    reactor.stopListeningForGuests();
    unboundRendezvous = addresses;
    listenAt = System.nanoTime();
    tryRendezvous();
    reactor.wake();
  }

  private void tryRendezvous() {
    long now = System.nanoTime();
    if (now - listenAt >= 0) {
      listenAt = now + LISTEN_AGAIN_NANOS;
      if (unboundRendezvous.stream().anyMatch(reactor::tryListenForGuests)) {
        unboundRendezvous = List.of();
      }
    }
  }

  @Override
  public Optional<String> lastingShortage() {
    return reactor.lastingShortage();
  }

  @Override
  public void close(boolean awaitPausedPeers) {
    try (var _ = lock.hold()) {
      detector.beginClose(awaitPausedPeers);
    }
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

  /** Runs until closed. No error ends it, or the peers would take this rank for dead. */
  private void serve() {
    while (true) {
      try {
        // ccl never interrupts this thread, and a set flag would end every select at once.
        Thread.interrupted();
        long nanos = tick();
        if (nanos == FailureDetector.CLOSED) {
          break;
        }
        reactor.await(nanos);
      } catch (Throwable e) {
        recoverFrom(e);
        if (detector.isCloseOverdue()) {
          break;
        }
        LockSupport.parkNanos(ControlLock.RETRY_NANOS);
      }
    }
    try (var _ = lock.hold()) {
      reserve.release();
      reactor.close();
    }
  }

  private long tick() {
    try (var _ = lock.hold()) {
      long nanos = detector.tick();
      if (refilledAt != detector.heartbeatAt()) {
        refilledAt = detector.heartbeatAt();
        reserve.refill();
      }
      if (unboundRendezvous.isEmpty() || nanos == FailureDetector.CLOSED) {
        return nanos;
      }
      tryRendezvous();
      return Math.min(nanos, LISTEN_AGAIN_NANOS);
    }
  }

  private void recoverFrom(Throwable cause) {
    try (var _ = lock.hold()) {
      reserve.release();
      detector.tickFailed(cause);
    } catch (Throwable another) {
      // A queued task threw. The next tick runs the rest.
    }
  }

  private void outOfMemory() {
    reserve.release();
    if (!Thread.currentThread().equals(thread)) {
      reactor.wake();
    }
  }
}
