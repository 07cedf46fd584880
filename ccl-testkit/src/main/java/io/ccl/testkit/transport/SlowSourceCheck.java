package io.ccl.testkit.transport;

import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.harness.TempDirectory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Detects a transport that makes a fragment visible to the receiver before it has copied the bytes.
 *
 * <p>The kit cannot pause a sender inside {@code trySend}. So it slows the copy down, by sending
 * each offer from a new file mapping whose first read is a page fault, while the receiver polls an
 * empty lane. It goes on until enough polls have begun during a {@code trySend}. The receiver
 * sleeps between polls, so that it preempts the sender when the two share a core.
 */
final class SlowSourceCheck {
  private static final int[] LENGTHS = {64, 3000, 100_000};
  private static final int OFFERS_PER_STEP = 30;
  private static final long POLL_NANOS = 1000;

  /** About as long as the shortest sleep really takes. */
  private static final long MAX_DELAY_NANOS = 100_000;

  private final BareBackend bare;
  private final ByteStream stream;
  private final FileChannel file;

  /** The number of the offer that is in its first {@code trySend}, or 0. */
  private volatile long sending;

  private volatile long received;

  /** How many offers had a poll begin during their first {@code trySend}. */
  private int overlaps;

  private long lastOverlap;

  private SlowSourceCheck(BareBackend bare, Lane lane, FileChannel file) throws IOException {
    this.bare = bare;
    this.stream =
        new ByteStream(
            bare.transports(), lane, "is a fragment published before trySend has copied it?");
    this.file = file;
    ByteBuffer pattern = stream.pattern().asByteBuffer();
    while (pattern.hasRemaining()) {
      file.write(pattern);
    }
  }

  static void check(RuleRunner runner) {
    BareBackend bare = runner.openRanks().bareBackend(runner.ranks(2, 3));
    for (Lane lane : Lane.values()) {
      try (TempDirectory scratch = TempDirectory.create();
          FileChannel file =
              FileChannel.open(scratch.path().resolve("pattern"), CREATE_NEW, READ, WRITE)) {
        SlowSourceCheck check = new SlowSourceCheck(bare, lane, file);
        for (int length : LENGTHS) {
          check.run(
              length,
              runner.profile().pick(25, 1000),
              Duration.ofSeconds(runner.profile().pick(2, 10)));
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /**
   * Repeats until enough polls have overlapped a send, or until the limit if the scheduler seldom
   * runs both threads at once.
   */
  private void run(int length, int wantedOverlaps, Duration limit) {
    overlaps = 0;
    long start = System.nanoTime();
    do {
      step(length);
    } while (overlaps < wantedOverlaps && System.nanoTime() - start < limit.toNanos());
  }

  /**
   * Sends a batch of offers. After a failure their sources stay mapped, because the transport may
   * still be reading one in place.
   */
  @SuppressWarnings("MustBeClosedChecker")
  private void step(int length) {
    long end = stream.offered() + (long) OFFERS_PER_STEP * length;
    Arena mappings = Arena.ofShared();
    bare.threads()
        .each(
            rank -> {
              if (rank == 0) {
                for (int i = 0; i < OFFERS_PER_STEP; i++) {
                  send(map(length, mappings));
                }
              } else if (rank == 1) {
                poll(() -> receive(end));
              }
            });
    mappings.close();
  }

  private MemorySegment map(int length, Arena arena) {
    try {
      return file.map(READ_WRITE, stream.nextOffset(), length, arena);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void send(MemorySegment source) {
    stream.offer(HostMemory.of(source), 0, (int) source.byteSize());
    // So that the receiver may wake at any point of the call.
    Polling.repeatFor(
        Duration.ofNanos(ThreadLocalRandom.current().nextLong(MAX_DELAY_NANOS)), () -> {});
    sending = stream.offers();
    stream.send();
    sending = 0;
    poll(
        () -> {
          while (stream.send()) {}
          return stream.flush() && stream.isSent() && received == stream.offered();
        });
  }

  /** Returns whether all bytes up to the end have arrived. */
  private boolean receive(long end) {
    long offer = sending;
    while (stream.received() < end && stream.receive()) {}
    if (offer > lastOverlap) {
      lastOverlap = offer;
      overlaps++;
    }
    received = stream.received();
    return stream.received() == end;
  }

  private void poll(BooleanSupplier done) {
    Polling.until(
        bare.waitLimit(),
        () -> {
          LockSupport.parkNanos(POLL_NANOS);
          return done.getAsBoolean();
        },
        () -> "the transports are stuck: " + stream);
  }
}
