package io.ccl.testkit.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Any number of offers from rank 0 to rank 1 on one lane, in constant memory. The bytes are a
 * random pattern that repeats, and are checked as they arrive. The sending and the receiving side
 * share no mutable state, so each may have its own thread.
 */
final class ByteStream {
  static final int MAX_OFFER = 300_000;

  /**
   * A prime, so that stale bytes from a ring buffer's previous lap differ from the expected ones.
   */
  private static final int PERIOD = 1_000_003;

  private final RankTransport sender;
  private final RankTransport receiver;
  private final Lane lane;
  private final String hint;
  private final HostMemory pattern;

  private HostMemory source;
  private long sourceOffset;
  private long offers;
  private long offered;
  private long sent;

  private long received;
  private String error = "";

  /** The hint names the likely cause of a failure, and is appended to its message. */
  ByteStream(List<RankTransport> transports, Lane lane, String hint) {
    byte[] bytes = new byte[PERIOD + MAX_OFFER];
    new SplittableRandom(lane.ordinal()).nextBytes(bytes);
    System.arraycopy(bytes, 0, bytes, PERIOD, MAX_OFFER);
    this.sender = transports.get(0);
    this.receiver = transports.get(1);
    this.lane = lane;
    this.hint = hint;
    this.pattern = HostMemory.of(MemorySegment.ofArray(bytes));
    this.source = pattern;
  }

  /** Returns the pattern. Every offer is a range of it. */
  MemorySegment pattern() {
    return pattern.segment();
  }

  /** Returns where in the pattern the next offer starts. */
  long nextOffset() {
    return offered % PERIOD;
  }

  /** Begins an offer whose source is the pattern itself. */
  void offer(int bytes) {
    offer(pattern, nextOffset(), bytes);
  }

  /** Begins an offer whose source is a copy of the pattern's next bytes. */
  void offer(HostMemory memory, long offset, int bytes) {
    source = memory;
    sourceOffset = offset;
    offers++;
    offered += bytes;
  }

  long offers() {
    return offers;
  }

  long offered() {
    return offered;
  }

  long received() {
    return received;
  }

  boolean isSent() {
    return sent == offered;
  }

  /** Offers the rest of the current offer, if any, and returns whether bytes were taken. */
  boolean send() {
    long rest = offered - sent;
    long taken = rest == 0 ? 0 : sender.trySend(lane, 1, offers, source, sourceOffset, rest);
    if (taken < 0 || taken > rest) {
      throw fault("trySend took " + taken + " of " + rest + " bytes");
    }
    sourceOffset += taken;
    sent += taken;
    return taken > 0;
  }

  boolean flush() {
    return flush(sender);
  }

  /** Calls {@code tryReceive} once, and returns whether any bytes arrived. */
  boolean receive() {
    return receive(() -> {});
  }

  /** As {@link #receive()}, but the sink runs {@code beforeReading} before it reads a fragment. */
  boolean receive(Runnable beforeReading) {
    long before = received;
    receiver.tryReceive(
        lane,
        0,
        (_, memory, offset, bytes) -> {
          beforeReading.run();
          check(memory.segment(), offset, bytes);
          received += bytes;
          return bytes;
        });
    if (!error.isEmpty()) {
      throw fault(error);
    }
    if (received == before) {
      flush(receiver);
    }
    return received > before;
  }

  @Override
  public String toString() {
    return "from rank 0 to rank 1 on %s, %d bytes of %d offers were sent and %d received; %s"
        .formatted(lane, sent, offers, received, hint);
  }

  /**
   * Flushes every lane, as the runtime does while it waits, and returns whether this stream's lane
   * is flushed.
   */
  private boolean flush(RankTransport transport) {
    boolean flushed = true;
    for (Lane each : Lane.values()) {
      flushed &= transport.flush(each) || each != lane;
    }
    return flushed;
  }

  /** Reads the last byte first, since a copy that is still under way writes it last. */
  private void check(MemorySegment memory, long offset, long bytes) {
    if (bytes > 0) {
      compare(memory.get(JAVA_BYTE, offset + bytes - 1), received + bytes - 1);
    }
    for (long done = 0; done < bytes && error.isEmpty(); done += MAX_OFFER) {
      long length = Math.min(bytes - done, MAX_OFFER);
      long from = offset + done;
      long expected = (received + done) % PERIOD;
      long differs =
          MemorySegment.mismatch(
              memory, from, from + length, pattern(), expected, expected + length);
      if (differs >= 0) {
        error = "byte " + (received + done + differs) + " changed while the sink read it";
        compare(memory.get(JAVA_BYTE, from + differs), received + done + differs);
      }
    }
  }

  /**
   * Records an error instead of throwing it, because a transport might swallow the sink's
   * exception.
   */
  private void compare(byte arrived, long position) {
    byte expected = pattern().get(JAVA_BYTE, position % PERIOD);
    if (arrived != expected) {
      error =
          "byte %d arrived as 0x%02x, but was sent as 0x%02x"
              .formatted(position, arrived, expected);
    }
  }

  private AssertionError fault(String what) {
    return new AssertionError("from rank 0 to rank 1 on " + lane + ": " + what + "; " + hint);
  }
}
