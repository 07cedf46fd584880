package io.ccl.backend.aeron;

import java.util.concurrent.locks.LockSupport;

/**
 * The thread that runs a rank's {@link AeronNode} while the rank is computing, so that streams
 * open, lost datagrams are retransmitted and heartbeats are sent. Only {@link #close} ends it.
 */
final class ConductorThread {
  private static final long EAGER_MILLIS = 1;
  private static final long WATCHFUL_MILLIS = 10;
  private static final long IDLE_MILLIS = 50;
  private static final long EAGER_FOR_NANOS = 20_000_000;
  private static final long WATCHFUL_FOR_NANOS = 1_000_000_000;

  private static final long FAULT_BACKOFF_NANOS = 50_000_000;

  private final AeronNode hub;
  private final Medium medium;
  private final Thread thread;
  private volatile boolean closed;
  private long busyNanos = System.nanoTime();
  private long knockNanos = busyNanos - EAGER_FOR_NANOS;
  private long pumps;

  ConductorThread(AeronNode hub, Medium medium, int rank) {
    this.hub = hub;
    this.medium = medium;
    this.thread = Thread.ofPlatform().daemon().name("ccl-aeron-" + rank).unstarted(this::run);
  }

  void start() {
    thread.start();
  }

  /** Returns once the thread has ended. */
  void close() {
    closed = true;
    medium.wake();
    Threads.join(thread);
  }

  // The catch block calls no method: on a full heap, even linking a first call can throw.
  private void run() {
    boolean failed = false;
    while (!closed) {
      try {
        if (failed) {
          LockSupport.parkNanos(FAULT_BACKOFF_NANOS);
        }
        tend();
        sleep();
        failed = false;
      } catch (Throwable e) {
        // At worst a SetupMessage is lost, which can also happen on the network.
        failed = true;
      }
    }
  }

  private void tend() {
    Thread.interrupted();
    try {
      hub.tend();
    } catch (OutOfMemoryError e) {
      // If this broke the opening of a stream, the node has already reported it.
    } catch (RuntimeException | Error e) {
      hub.faults().failAll(e);
    }
  }

  private void sleep() {
    long now = System.nanoTime();
    long millis =
        now - knockNanos < EAGER_FOR_NANOS
            ? EAGER_MILLIS
            : now - busyNanos < WATCHFUL_FOR_NANOS ? WATCHFUL_MILLIS : IDLE_MILLIS;
    boolean knocked = medium.await(millis);
    now = System.nanoTime();
    knockNanos = knocked ? now : knockNanos;
    busyNanos = pumps != hub.pumps() ? now : busyNanos;
    pumps = hub.pumps();
  }
}
