package io.ccl.testkit.transport;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.RuleRunner;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Semaphore;

/**
 * Detects a transport that frees a fragment's memory, or gives lent memory back to the sender,
 * before the sink has read it. The sink pauses before each read until the sender's thread has
 * filled the lane.
 */
final class SlowSinkCheck {
  private static final int PAUSES = 40;

  /** More than a typical ring holds of short frames. Long offers fill a lane sooner. */
  private static final int MAX_OFFERS = 2000;

  /**
   * Bounds a pause, because a transport that holds a lock while it calls the sink blocks the
   * sender.
   */
  private static final long MAX_PAUSE_MICROS = 200_000;

  private static final long POLL_MICROS = 50;

  private final BareBackend bare;
  private final ByteStream stream;
  private final HostMemory source;
  private final int bytes;
  private final Semaphore paused = new Semaphore(0);
  private final Semaphore filled = new Semaphore(0);
  private volatile int pausesLeft = PAUSES;
  private volatile long total = -1;
  private volatile boolean arrived;

  private SlowSinkCheck(BareBackend bare, Lane lane, HostMemory source, int bytes) {
    this.bare = bare;
    this.stream =
        new ByteStream(
            bare.transports(), lane, "is a fragment freed before the sink has returned?");
    this.source = source;
    this.bytes = bytes;
  }

  static void check(RuleRunner runner) {
    BareBackend bare = runner.openRanks().bareBackend(runner.ranks(2, 3));
    for (Lane lane : Lane.values()) {
      for (int bytes : new int[] {8, 2000, ByteStream.MAX_OFFER}) {
        new SlowSinkCheck(bare, lane, HostMemory.of(MemorySegment.ofArray(new byte[bytes])), bytes)
            .run();
      }
      HostMemory allocated =
          bare.threads().map(rank -> bare.allocations(rank).host(ByteStream.MAX_OFFER)).getFirst();
      new SlowSinkCheck(bare, lane, allocated, ByteStream.MAX_OFFER).run();
    }
    bare.threads().each(rank -> bare.allocations(rank).close());
  }

  private void run() {
    bare.threads()
        .each(
            rank -> {
              if (rank < 2) {
                Polling.until(
                    bare.waitLimit(),
                    rank == 0 ? this::send : this::receive,
                    () -> "the transports are stuck: " + stream);
              }
            });
  }

  /** Returns whether the sender's part is done. */
  private boolean send() {
    boolean flushed = fill();
    while (pausesLeft > 0 && acquire(paused, POLL_MICROS)) {
      flushed = fill();
      filled.release();
    }
    if (pausesLeft > 0 || !stream.isSent()) {
      return false;
    }
    total = stream.offered();
    return flushed && arrived;
  }

  /** Sends until nothing more is taken, and returns whether it is flushed. */
  private boolean fill() {
    do {
      if (stream.isSent() && isOffering()) {
        MemorySegment.copy(stream.pattern(), stream.nextOffset(), source.segment(), 0, bytes);
        stream.offer(source, 0, bytes);
      }
    } while (stream.send());
    return stream.flush();
  }

  private boolean isOffering() {
    return pausesLeft > 0 && stream.offers() < MAX_OFFERS;
  }

  /** Returns whether all has arrived. */
  private boolean receive() {
    while (stream.received() != total && stream.receive(this::pause)) {}
    arrived = stream.received() == total;
    return arrived;
  }

  private void pause() {
    int left = pausesLeft;
    if (left > 0) {
      paused.release();
      pausesLeft = acquire(filled, MAX_PAUSE_MICROS) ? left - 1 : 0;
    }
  }

  private static boolean acquire(Semaphore semaphore, long micros) {
    try {
      return semaphore.tryAcquire(micros, MICROSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("another rank has failed");
    }
  }
}
