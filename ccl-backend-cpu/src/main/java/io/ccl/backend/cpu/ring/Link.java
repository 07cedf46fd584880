package io.ccl.backend.cpu.ring;

import io.ccl.ReduceOp;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport.Shortcut;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One rank's end of one lane to one peer. Its try-calls are those of a transport. */
public final class Link {
  /** The least that two ranks reduce in each other's memory, which costs a second message. */
  public static final long SHARE_BYTES = 8 << 10;

  // The result is copied to the peer while it is in the first-level cache.
  private static final long BLOCK_BYTES = 8 << 10;
  private static final long LINE = 64;

  private final boolean lower;
  private final RingWriter writer;
  private final RingReader reader;
  private boolean offered;
  private boolean ownHalfDone;

  /** The two ends share the memory, and exactly one is the {@code lower}. */
  public Link(
      MemorySegment memory, LinkLayout layout, boolean lower, Lender lender, Borrower borrower) {
    SwapSlots slots = new SwapSlots(layout, lower);
    this.lower = lower;
    this.writer = new RingWriter(memory, layout, new Ring(memory, layout, lower), slots, lender);
    this.reader =
        new RingReader(HostMemory.of(memory), new Ring(memory, layout, !lower), slots, borrower);
  }

  public long trySend(long stamp, HostMemory source, long offset, long bytes) {
    return writer.trySend(stamp, source, offset, bytes);
  }

  public long tryReceive(FragmentSink sink) {
    return reader.tryReceive(sink);
  }

  /**
   * Each rank offers its range in a SHARE cell. If both do, each reduces one half and writes it to
   * both, so that a cache line of the peer's is fetched once for reading and writing.
   */
  public Shortcut tryReduceInPlace(
      long stamp, RankDevice<?> device, ReduceOp op, HostMemory memory, long offset, long bytes) {
    if (!offered) {
      if (bytes >= SHARE_BYTES && !writer.hasCell()) {
        return Shortcut.WAITING;
      }
      if (bytes < SHARE_BYTES || !writer.tryLend(Ring.SHARE, stamp, memory, offset, bytes)) {
        return Shortcut.DECLINED;
      }
      offered = true;
    }
    if (!ownHalfDone) {
      int kind = reader.nextKind();
      if (kind == RingReader.NOTHING) {
        return Shortcut.WAITING;
      }
      if (kind != Ring.SHARE
          || reader.field(Ring.STAMP) != stamp
          || reader.field(Ring.LOAN_LENGTH) != bytes) {
        offered = false;
        writer.endLoan();
        return Shortcut.DECLINED;
      }
      ownHalfDone = tryReduceHalf(device, op, memory, offset, bytes);
    }
    if (!ownHalfDone || !writer.tryEndLoan()) {
      return Shortcut.WAITING;
    }
    offered = false;
    ownHalfDone = false;
    return Shortcut.DONE;
  }

  private boolean tryReduceHalf(
      RankDevice<?> device, ReduceOp op, HostMemory own, long ownAt, long bytes) {
    reader.beginWriting();
    try {
      HostMemory peers = reader.borrow();
      if (peers == null) {
        return false;
      }
      long peersAt = reader.field(Ring.LOAN_OFFSET);
      long middle = (bytes / 2) & -LINE;
      long end = lower ? middle : bytes;
      int widthShift = Integer.numberOfTrailingZeros(device.type().byteSize());
      for (long at = lower ? 0 : middle; at < end; at += BLOCK_BYTES) {
        long count = Math.min(BLOCK_BYTES, end - at) >> widthShift;
        device.reduce(op, own, ownAt + at, own, ownAt + at, peers, peersAt + at, count);
        device.copy(peers, peersAt + at, own, ownAt + at, count);
      }
    } finally {
      reader.endWriting();
    }
    reader.finishCell();
    return true;
  }

  /** Returns whether something has arrived and not been read. */
  public boolean hasUnread() {
    return reader.nextKind() != RingReader.NOTHING;
  }

  /** Returns why lent memory could not be used, after which nothing more is read. */
  public @Nullable String breakage() {
    return reader.breakage();
  }

  /** Takes back what was lent. */
  public void close() {
    writer.close();
  }
}
