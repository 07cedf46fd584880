package io.ccl.testkit.transport;

import static io.ccl.spi.RankTransport.GRANULE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import io.ccl.testkit.harness.Allocations;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;

/**
 * The offers from one rank to another on one lane, and the checks of what arrives. The sending and
 * the receiving side share no mutable state, so each may have its own thread.
 */
final class Flow {
  final int from;
  final int to;
  final Lane lane;
  private final Set<TrafficOption> options;
  private final List<PendingOffer> offers = new ArrayList<>();
  private final Cursor sent = new Cursor();
  private final Cursor received = new Cursor();
  private final Sink sink = new Sink();

  private record PendingOffer(long stamp, MemorySegment content, HostMemory source, long offset) {}

  /** A position in the flow's bytes. */
  private final class Cursor {
    int index;
    long position;
    long total;

    boolean isAtEnd() {
      return index == offers.size();
    }

    PendingOffer offer() {
      return offers.get(index);
    }

    long rest() {
      return offer().content.byteSize() - position;
    }

    void advance(long bytes) {
      position += bytes;
      total += bytes;
      if (rest() == 0) {
        index++;
        position = 0;
      }
    }

    @Override
    public String toString() {
      return isAtEnd() ? "the end" : "byte " + position + " of offer " + index;
    }
  }

  Flow(int from, int to, Lane lane, Set<TrafficOption> options) {
    this.from = from;
    this.to = to;
    this.lane = lane;
    this.options = options;
  }

  void add(Offer offer, Allocations allocations, SplittableRandom random) {
    byte[] bytes = new byte[offer.bytes()];
    random.nextBytes(bytes);
    int length = offer.offset() + offer.bytes();
    HostMemory source =
        switch (offer.storage()) {
          case ALLOCATED -> allocations.host(length);
          case ARRAY -> HostMemory.of(MemorySegment.ofArray(new long[length / Long.BYTES + 1]));
          case UNALIGNED ->
              HostMemory.of(Arena.ofAuto().allocate(length + 1L, Long.BYTES).asSlice(1));
        };
    MemorySegment.copy(bytes, 0, source.segment(), JAVA_BYTE, offer.offset(), bytes.length);
    // Offers of one call have equal stamps, and a transport must still not merge them.
    long stamp =
        switch (random.nextInt(8)) {
          case 0 -> 0;
          case 1 -> -1;
          case 2, 3 -> offers.isEmpty() ? 1 : offers.getLast().stamp;
          default -> random.nextLong();
        };
    offers.add(new PendingOffer(stamp, MemorySegment.ofArray(bytes), source, offer.offset()));
  }

  boolean isSent() {
    return sent.isAtEnd();
  }

  boolean isReceived() {
    return received.isAtEnd();
  }

  long bytesReceived() {
    return received.total;
  }

  /** Offers the next bytes, and returns whether any were taken. */
  boolean send(RankTransport transport) {
    if (sent.isAtEnd()) {
      return false;
    }
    PendingOffer offer = sent.offer();
    long start = offer.offset + sent.position;
    long rest = sent.rest();
    long taken = transport.trySend(lane, to, offer.stamp, offer.source, start, rest);
    boolean cutWell =
        !options.contains(TrafficOption.CHECK_FRAMING) || taken == rest || taken % GRANULE == 0;
    if (taken < 0 || taken > rest || !cutWell) {
      throw fault("trySend took " + taken + " of " + rest + " bytes");
    }
    MemorySegment range = offer.source.segment().asSlice(start, taken);
    if (range.mismatch(offer.content.asSlice(sent.position, taken)) >= 0) {
      throw fault("trySend wrote to its source, from " + sent + " on");
    }
    if (options.contains(TrafficOption.OVERWRITE_SOURCE)) {
      range.fill((byte) 0xee);
    }
    sent.advance(taken);
    return taken > 0;
  }

  /** Calls {@code tryReceive} once, and returns whether any bytes were consumed. */
  boolean receive(RankTransport transport) {
    sink.calls = 0;
    sink.consumed = 0;
    long returned = transport.tryReceive(lane, from, sink);
    if (!sink.error.isEmpty()) {
      throw fault(sink.error);
    }
    if (options.contains(TrafficOption.PARTIAL_CONSUMPTION)
        && (sink.calls > 1 || returned != sink.consumed)) {
      throw fault(
          "tryReceive called the sink %d times, which consumed %d bytes, and returned %d"
              .formatted(sink.calls, sink.consumed, returned));
    }
    return sink.consumed > 0;
  }

  @Override
  public String toString() {
    return "from rank %d to rank %d on %s, sent to %s and received to %s"
        .formatted(from, to, lane, sent, received);
  }

  private AssertionError fault(String what) {
    return new AssertionError("from rank %d to rank %d on %s: %s".formatted(from, to, lane, what));
  }

  /**
   * Records an error instead of throwing it, because a transport might swallow the sink's
   * exception.
   */
  private final class Sink implements FragmentSink {
    private final SplittableRandom random = new SplittableRandom(from);
    String error = "";
    int calls;
    long consumed;

    @Override
    public long accept(long stamp, HostMemory memory, long offset, long bytes) {
      calls++;
      if (options.contains(TrafficOption.CHECK_FRAMING) && !received.isAtEnd()) {
        checkFraming(stamp, bytes);
      }
      long wanted = bytes;
      if (options.contains(TrafficOption.PARTIAL_CONSUMPTION) && random.nextInt(3) > 0) {
        wanted = random.nextBoolean() ? 0 : random.nextLong(bytes / GRANULE + 1) * GRANULE;
      }
      compare(memory.segment().asSlice(offset, wanted));
      consumed += wanted;
      return wanted;
    }

    private void checkFraming(long stamp, long bytes) {
      long rest = received.rest();
      if (bytes < 1 || bytes > rest || (bytes < rest && bytes % GRANULE != 0)) {
        error =
            "the fragment at %s has %d bytes, where the offer has %d left"
                .formatted(received, bytes, rest);
      } else if (stamp != received.offer().stamp) {
        error =
            "the fragment at %s has the stamp %x, but was sent with %x"
                .formatted(received, stamp, received.offer().stamp);
      }
    }

    private void compare(MemorySegment fragment) {
      for (long done = 0; done < fragment.byteSize() && error.isEmpty(); ) {
        if (received.isAtEnd()) {
          error = (fragment.byteSize() - done) + " more bytes arrived than were sent";
          return;
        }
        long length = Math.min(fragment.byteSize() - done, received.rest());
        MemorySegment expected = received.offer().content.asSlice(received.position, length);
        long differs = fragment.asSlice(done, length).mismatch(expected);
        if (differs >= 0) {
          error =
              "byte %d of offer %d arrived as 0x%02x, but was sent as 0x%02x"
                  .formatted(
                      received.position + differs,
                      received.index,
                      fragment.get(JAVA_BYTE, done + differs),
                      expected.get(JAVA_BYTE, differs));
        }
        received.advance(length);
        done += length;
      }
    }
  }
}
