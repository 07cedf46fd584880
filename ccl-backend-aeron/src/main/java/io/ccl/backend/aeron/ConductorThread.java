package io.ccl.backend.aeron;

import java.util.concurrent.locks.LockSupport;

/**
 * The thread that runs a rank's {@link AeronNode} while the rank is computing, so that streams
 * open, lost datagrams are retransmitted and heartbeats are sent. Only {@link #close} ends it.
 */
final class ConductorThread {
  private static final long OPENING_MILLIS = 1;
  private static final long BUSY_MILLIS = 10;
  private static final long IDLE_MILLIS = 50;
  private static final long OPENING_FOR_NANOS = 20_000_000;
  private static final long BUSY_FOR_NANOS = 1_000_000_000;

  private static final long FAULT_BACKOFF_NANOS = 50_000_000;

  private final AeronNode node;
  private final Medium medium;
  private final Thread thread;
  private volatile boolean closed;
  private long busyNanos = System.nanoTime();
  private long announcedNanos = busyNanos - OPENING_FOR_NANOS;
  private long pumps;

  ConductorThread(AeronNode node, Medium medium, String name) {
    this.node = node;
    this.medium = medium;
    this.thread = Thread.ofPlatform().daemon().name(name).unstarted(this::run);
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
        runInBackground();
        sleep();
        failed = false;
      } catch (Throwable e) {
        // At worst a SetupMessage is lost, which can also happen on the network.
        failed = true;
      }
    }
  }

  private void runInBackground() {
    Thread.interrupted();
    try {
      node.runInBackground();
    } catch (OutOfMemoryError e) {
      // If this broke the opening of a stream, the node has already reported it.
    } catch (RuntimeException | Error e) {
      node.errors().failAll(e);
    }
  }

  private void sleep() {
    long now = System.nanoTime();
    long millis =
        now - announcedNanos < OPENING_FOR_NANOS
            ? OPENING_MILLIS
            : now - busyNanos < BUSY_FOR_NANOS ? BUSY_MILLIS : IDLE_MILLIS;
    boolean streamAnnounced = medium.await(millis);
    now = System.nanoTime();
    announcedNanos = streamAnnounced ? now : announcedNanos;
    busyNanos = pumps != node.pumps() ? now : busyNanos;
    pumps = node.pumps();
  }
}
