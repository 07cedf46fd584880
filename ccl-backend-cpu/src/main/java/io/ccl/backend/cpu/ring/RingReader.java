package io.ccl.backend.cpu.ring;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** The reading end of a {@link RingBuffer}. */
final class RingReader {
  /** What {@link #nextKind} returns if no cell has arrived. */
  static final int NOTHING = -1;

  // The most lent bytes that one tryReceive passes to the sink, so that the call stays short.
  private static final long LOAN_FRAGMENT_BYTES = 16 << 20;

  private final HostMemory link;
  private final RingBuffer ring;
  private final SwapSlots slots;
  private final Borrower borrower;
  private long finished;
  private long bulkRead;
  private long reported;
  private long bulkReported;
  // How many bytes of the current cell the sink has taken.
  private long consumed;
  private @Nullable String failure;

  RingReader(HostMemory link, RingBuffer ring, SwapSlots slots, Borrower borrower) {
    this.link = link;
    this.ring = ring;
    this.slots = slots;
    this.borrower = borrower;
  }

  long tryReceive(FragmentSink sink) {
    int cell = RingBuffer.cell(finished);
    long header = ring.getAcquire(cell);
    if (!RingBuffer.isHeaderOf(header, finished)) {
      return 0;
    }
    int kind = RingBuffer.kind(header);
    if (kind >= RingBuffer.LOAN) {
      return tryReceiveLent(kind, sink);
    }
    long length = RingBuffer.length(header);
    long start =
        kind == RingBuffer.SLOT
            ? slots.offset(RingBuffer.slot(header))
            : ring.start
                + (kind == RingBuffer.INLINE
                    ? cell + RingBuffer.PAYLOAD
                    : RingBuffer.BULK_START + (bulkRead & (ring.bulkBytes - 1)));
    long taken =
        sink.accept(ring.get(cell + RingBuffer.STAMP), link, start + consumed, length - consumed);
    if (advance(taken, length)) {
      if (kind == RingBuffer.BULK) {
        bulkRead += RingBuffer.padded(length);
      } else if (kind == RingBuffer.SLOT) {
        slots.put(RingBuffer.slot(header));
      }
      finishCell();
    }
    return taken;
  }

  private long tryReceiveLent(int kind, FragmentSink sink) {
    if (kind == RingBuffer.SHARE) {
      // The peer proposed a SharedReduction, but this rank sent its data the ordinary way. The peer
      // will see that and do the same, so the proposal is skipped.
      finishLoan();
      return tryReceive(sink);
    }
    HostMemory lent = borrow(field(RingBuffer.LOAN_TICKET));
    if (lent == null) {
      return 0;
    }
    long length = field(RingBuffer.LOAN_LENGTH);
    long taken = 0;
    try {
      taken =
          sink.accept(
              field(RingBuffer.STAMP),
              lent,
              field(RingBuffer.LOAN_OFFSET) + consumed,
              Math.min(length - consumed, LOAN_FRAGMENT_BYTES));
    } catch (IllegalStateException freed) {
      if (isLoanValid()) {
        throw freed;
      }
    } finally {
      release();
    }
    if (!isLoanValid()) {
      return 0;
    }
    if (advance(taken, length)) {
      finishLoan();
    }
    return taken;
  }

  /**
   * Returns whether the loan still holds. Data read from it is valid only if this is true
   * afterwards.
   */
  boolean isLoanValid() {
    VarHandle.loadLoadFence();
    return !isBroken();
  }

  /**
   * Returns whether the next cell has arrived, is wholly unread, and has this kind, stamp and loan
   * length.
   */
  boolean isNext(int kind, long stamp, long length) {
    return nextKind() == kind
        && consumed == 0
        && field(RingBuffer.STAMP) == stamp
        && field(RingBuffer.LOAN_LENGTH) == length;
  }

  int nextKind() {
    long header = ring.getAcquire(RingBuffer.cell(finished));
    return RingBuffer.isHeaderOf(header, finished) ? RingBuffer.kind(header) : NOTHING;
  }

  /** Returns a word of the next cell, which must have arrived. */
  long field(int offset) {
    return ring.get(RingBuffer.cell(finished) + offset);
  }

  /**
   * Returns the peer's lent memory, which may be used until {@link #release}. Returns null if the
   * link is broken or the memory cannot be opened yet.
   */
  @Nullable HostMemory borrow(long ticket) {
    try {
      return isBroken() ? null : borrower.borrow(ticket);
    } catch (IOException e) {
      failure = "the memory that it lent cannot be opened (" + e + ")";
      return null;
    }
  }

  /** Stops using the borrowed memory. */
  void release() {
    borrower.release();
  }

  /** Raises the flag that makes the peer wait before it revokes its loan. */
  void beginWriting() {
    ring.setVolatile(RingBuffer.WRITING, 1);
  }

  void endWriting() {
    release();
    ring.setRelease(RingBuffer.WRITING, 0);
  }

  /** Stops reading from the link, for a reason that becomes its evidence. */
  void fail(String reason) {
    failure = reason;
  }

  private boolean isBroken() {
    if (failure == null && ring.getVolatile(RingBuffer.REVOKED) != 0) {
      failure = "it took back the memory that it had lent";
    }
    return failure != null;
  }

  private boolean advance(long taken, long length) {
    consumed += taken;
    if (consumed < length) {
      return false;
    }
    consumed = 0;
    return true;
  }

  /** Moves past a LOAN or SHARE cell, and tells the writer at once because it may be waiting. */
  void finishLoan() {
    finished++;
    report();
  }

  // Reports progress in batches, because each report may cost both ranks a cache miss. This cannot
  // deadlock: a writer that is out of room has more than a batch still unread.
  private void finishCell() {
    if (++finished - reported >= RingBuffer.CELLS / 4
        || bulkRead - bulkReported >= ring.bulkBytes / 8) {
      report();
    }
  }

  private void report() {
    reported = finished;
    bulkReported = bulkRead;
    ring.setRelease(RingBuffer.FINISHED, finished);
  }

  @Nullable String failure() {
    return failure;
  }
}
