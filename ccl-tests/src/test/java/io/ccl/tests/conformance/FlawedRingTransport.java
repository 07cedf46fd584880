package io.ccl.tests.conformance;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;

/**
 * A transport over lock-free rings between threads, which is correct except for one flaw in how it
 * counts, publishes or frees frames.
 */
final class FlawedRingTransport implements RankTransport {
  static final Set<Flaw> FLAWS =
      EnumSet.of(
          Flaw.SHORT_FRAME_NUMBER,
          Flaw.SHORT_COUNT_OF_MESSAGE_FRAMES,
          Flaw.INT_RING_POSITION,
          Flaw.PUBLISHED_BEFORE_COPY,
          Flaw.SHORT_FRAME_PUBLISHED_BEFORE_COPY,
          Flaw.FREED_BEFORE_READ,
          Flaw.BATCH_FREED_BEFORE_READ);

  private static final int SLOTS = 64;
  private static final int SLOT_BYTES = 4096;
  private static final int SHORT_FRAME_BYTES = 112;
  private static final int BATCH = 16;

  private final Flaw flaw;
  private final int rank;
  private final int size;
  private final Ring[] rings;
  private boolean closed;

  FlawedRingTransport(Group group, Flaw flaw) {
    this.flaw = flaw;
    this.rank = group.rank();
    this.size = group.size();
    this.rings = group.shared(Ring[].class, this::newRings).orElseThrow();
  }

  @Override
  public String name() {
    return "rings";
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    return ring(rank, peer, lane).write(lane, stamp, source.segment(), offset, bytes);
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    return ring(peer, rank, lane).read(sink);
  }

  @Override
  public void close() {
    closed = true;
  }

  private Ring[] newRings() {
    Ring[] all = new Ring[size * size * Lane.values().length];
    Arrays.setAll(all, _ -> new Ring(flaw));
    return all;
  }

  private Ring ring(int from, int to, Lane lane) {
    if (closed) {
      throw new IllegalStateException("the transport is closed");
    }
    return rings[(lane.ordinal() * size + from) * size + to];
  }

  private static final class Ring {
    private final Flaw flaw;
    private final HostMemory slots =
        HostMemory.of(MemorySegment.ofArray(new byte[SLOTS * SLOT_BYTES]));
    private final Header[] headers = new Header[SLOTS];
    private volatile long published;
    private volatile long freed;
    private long bytesWritten;
    private long framesRead;
    private long bytesRead;

    /** {@code position} is the number of bytes that were sent on the lane before this frame. */
    private record Header(long number, long stamp, long position, long length) {}

    Ring(Flaw flaw) {
      this.flaw = flaw;
    }

    long write(Lane lane, long stamp, MemorySegment source, long offset, long bytes) {
      long number = published;
      boolean narrow = flaw == Flaw.SHORT_COUNT_OF_MESSAGE_FRAMES && lane == Lane.MESSAGE;
      if ((narrow ? (number & 0xffff) - (freed & 0xffff) : number - freed) >= SLOTS) {
        return 0;
      }
      int slot = (int) (number % SLOTS);
      long length = Math.min(bytes, SLOT_BYTES);
      headers[slot] =
          new Header(
              flaw == Flaw.SHORT_FRAME_NUMBER ? number & 0xffff : number,
              stamp,
              flaw == Flaw.INT_RING_POSITION ? bytesWritten & 0xffff_ffffL : bytesWritten,
              length);
      bytesWritten += length;
      if (flaw == Flaw.PUBLISHED_BEFORE_COPY
          || (flaw == Flaw.SHORT_FRAME_PUBLISHED_BEFORE_COPY && length <= SHORT_FRAME_BYTES)) {
        published = number + 1;
      }
      MemorySegment.copy(source, offset, slots.segment(), (long) slot * SLOT_BYTES, length);
      published = number + 1;
      return length;
    }

    long read(FragmentSink sink) {
      if (framesRead == published) {
        return 0;
      }
      int slot = (int) (framesRead % SLOTS);
      Header header = headers[slot];
      long done = bytesRead - header.position;
      if (header.number != framesRead || done < 0 || done >= header.length) {
        throw new IllegalStateException("frame " + framesRead + " is out of sequence: " + header);
      }
      long kept = freed;
      if (flaw == Flaw.FREED_BEFORE_READ
          || (flaw == Flaw.BATCH_FREED_BEFORE_READ && (framesRead + 1) % BATCH == 0)) {
        freed = framesRead + 1;
      }
      long consumed =
          sink.accept(header.stamp, slots, (long) slot * SLOT_BYTES + done, header.length - done);
      bytesRead += consumed;
      if (done + consumed < header.length) {
        freed = kept;
      } else if (++framesRead % BATCH == 0 || flaw != Flaw.BATCH_FREED_BEFORE_READ) {
        freed = framesRead;
      }
      return consumed;
    }
  }
}
