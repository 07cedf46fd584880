package io.ccl.backend.aeron;

import java.lang.System.Logger.Level;

/**
 * The thread that runs a rank's {@link Hub} while the rank computes, so that streams open, lost
 * datagrams are sent again and heartbeats go out.
 */
final class Caretaker {
  private static final long EAGER_MILLIS = 1;
  private static final long WATCHFUL_MILLIS = 10;
  private static final long IDLE_MILLIS = 50;
  private static final long EAGER_FOR_NANOS = 20_000_000;
  private static final long WATCHFUL_FOR_NANOS = 1_000_000_000;

  private final Hub hub;
  private final Medium medium;
  private final Thread thread;
  private volatile boolean closed;

  Caretaker(Hub hub, Medium medium, int rank) {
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
    boolean interrupted = Thread.interrupted();
    for (boolean ended = false; !ended; ) {
      try {
        thread.join();
        ended = true;
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void run() {
    long busyNanos = System.nanoTime();
    long knockNanos = busyNanos - EAGER_FOR_NANOS;
    long pumps = 0;
    while (!closed) {
      long now = System.nanoTime();
      long millis =
          now - knockNanos < EAGER_FOR_NANOS
              ? EAGER_MILLIS
              : now - busyNanos < WATCHFUL_FOR_NANOS ? WATCHFUL_MILLIS : IDLE_MILLIS;
      boolean knocked = medium.await(millis);
      Thread.interrupted();
      now = System.nanoTime();
      knockNanos = knocked ? now : knockNanos;
      boolean busy = pumps != hub.pumps();
      pumps = hub.pumps();
      busyNanos = busy ? now : busyNanos;
      settle();
    }
  }

  private void settle() {
    try {
      hub.settle();
    } catch (RuntimeException e) {
      DriverDirectory.LOG.log(Level.WARNING, "running Aeron in the background failed", e);
    }
  }
}
