package io.ccl.backend.cpu.ring;

import io.ccl.backend.cpu.kernel.Copies;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;

/** The writing end of a {@link RingBuffer}. */
final class RingWriter {
  private static final long FRAGMENT_BYTES = 32 << 10;
  private static final int ONE_WAY_FRAGMENTS = 8;

  private final MemorySegment link;
  private final RingBuffer ring;
  private final SwapSlots slots;
  private final Lender lender;
  // Allocated in advance, so that a loan can be revoked when the Java heap is full.
  private final BooleanSupplier beingWritten;
  private final long loanBytes;
  private final long fragmentBytes;
  // The value of bulkWritten after each cell was written.
  private final long[] bulkEnds = new long[RingBuffer.CELLS];
  private long written;
  private long finished;
  private long bulkWritten;
  private long bulkFreed;
  private long sentWithoutSlot;
  private boolean onLoan;

  RingWriter(
      MemorySegment link, LinkLayout layout, RingBuffer ring, SwapSlots slots, Lender lender) {
    this.link = link;
    this.ring = ring;
    this.slots = slots;
    this.lender = lender;
    this.beingWritten = () -> ring.getVolatile(RingBuffer.WRITING) != 0;
    this.loanBytes = layout.loanBytes();
    this.fragmentBytes = Math.min(FRAGMENT_BYTES, ring.bulkBytes / 2);
  }

  long trySend(long stamp, HostMemory source, long offset, long length) {
    if (length > RingBuffer.INLINE_BYTES) {
      return trySendLong(stamp, source, offset, length);
    }
    if (!hasCell()) {
      return 0;
    }
    Copies.copy(
        link,
        (long) ring.start + RingBuffer.cell(written) + RingBuffer.PAYLOAD,
        source.segment(),
        offset,
        length);
    publish(stamp, RingBuffer.INLINE, 0, length);
    return length;
  }

  private long trySendLong(long stamp, HostMemory source, long offset, long length) {
    // If the peer has stopped returning swap slots, data is flowing one way. Lending then pays at a
    // shorter length, because both ranks can share the copying (see HelpedReceive).
    boolean oneWay = slots.slotBytes > 0 && slots.isEmpty() && sentWithoutSlot >= ONE_WAY_FRAGMENTS;
    boolean lends = length >= (oneWay ? loanBytes / 8 : loanBytes);
    if (!hasCell() || (lends && tryLend(RingBuffer.LOAN, stamp, source, offset, length))) {
      return 0;
    }
    if (!slots.isEmpty()) {
      sentWithoutSlot = 0;
      int slot = slots.take();
      long fragment = Math.min(length, slots.slotBytes);
      Copies.copy(link, slots.offset(slot), source.segment(), offset, fragment);
      publish(stamp, RingBuffer.SLOT, slot, fragment);
      return fragment;
    }
    long start = bulkWritten & (ring.bulkBytes - 1);
    long fragment = Math.min(Math.min(length, fragmentBytes), ring.bulkBytes - start);
    if (!hasBulk(RingBuffer.padded(fragment))) {
      return 0;
    }
    Copies.copy(
        link, start + ring.start + RingBuffer.BULK_START, source.segment(), offset, fragment);
    bulkWritten += RingBuffer.padded(fragment);
    sentWithoutSlot++;
    publish(stamp, RingBuffer.BULK, 0, fragment);
    return fragment;
  }

  /**
   * Writes a LOAN or SHARE cell, if the memory can be lent. The caller has checked {@link
   * #hasCell}.
   */
  boolean tryLend(int kind, long stamp, HostMemory source, long offset, long length) {
    long ticket = lendWithoutCell(source);
    if (onLoan) {
      int cell = RingBuffer.cell(written);
      ring.set(cell + RingBuffer.LOAN_TICKET, ticket);
      ring.set(cell + RingBuffer.LOAN_OFFSET, offset);
      ring.set(cell + RingBuffer.LOAN_LENGTH, length);
      publish(stamp, kind, 0, 0);
    }
    return onLoan;
  }

  /** Starts a loan without writing a cell. Returns its ticket, or {@link Lender#NO_TICKET}. */
  long lendWithoutCell(HostMemory memory) {
    long ticket = lender.lend(memory);
    onLoan = ticket != Lender.NO_TICKET;
    return ticket;
  }

  long addToLoan(HostMemory memory) {
    return lender.lendAlso(memory);
  }

  /** Returns whether {@link #tryLend} would lend this memory. No loan may be out. */
  boolean canLend(HostMemory memory) {
    boolean can = lender.lend(memory) != Lender.NO_TICKET;
    lender.returned();
    return can;
  }

  boolean isOnLoan() {
    return onLoan;
  }

  /** Ends the loan if the reader has finished with it. */
  boolean tryEndLoan() {
    refresh();
    if (finished == written) {
      endLoan();
    }
    return !onLoan;
  }

  /** Ends a loan that the reader has finished with, or is certain to skip. */
  void endLoan() {
    onLoan = false;
    lender.returned();
  }

  private void publish(long stamp, int kind, int slot, long length) {
    int cell = RingBuffer.cell(written);
    ring.set(cell + RingBuffer.STAMP, stamp);
    ring.setRelease(cell, RingBuffer.header(written, kind, slot, length));
    bulkEnds[(int) written & (RingBuffer.CELLS - 1)] = bulkWritten;
    written++;
    // Prefetches a later cell for writing: this store takes its cache line from the reader while
    // the cell just published is in transit.
    if (written + 1 - finished < RingBuffer.CELLS) {
      ring.set(RingBuffer.cell(written + 1) + RingBuffer.STAMP, 0);
    }
  }

  boolean hasCell() {
    if (written - finished == RingBuffer.CELLS) {
      refresh();
    }
    return written - finished < RingBuffer.CELLS;
  }

  private boolean hasBulk(long wanted) {
    if (bulkWritten + wanted - bulkFreed > ring.bulkBytes) {
      refresh();
    }
    return bulkWritten + wanted - bulkFreed <= ring.bulkBytes;
  }

  // Reads the reader's progress. That costs a cache miss, so callers try the cached count first.
  private void refresh() {
    long count = ring.getAcquire(RingBuffer.FINISHED);
    if (count != finished) {
      finished = count;
      bulkFreed = bulkEnds[(int) (count - 1) & (RingBuffer.CELLS - 1)];
    }
  }

  /**
   * Revokes the current loan, if any. The reader then discards what it reads, and starts no more
   * writes.
   */
  void close() {
    if (onLoan) {
      ring.setVolatile(RingBuffer.REVOKED, 1);
      lender.revoke(beingWritten);
      onLoan = false;
    }
  }
}
