package io.ccl.backend.cpu.ring;

import io.ccl.backend.cpu.kernel.Copies;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;

/** The writing end of a {@link Ring}. */
final class RingWriter {
  private static final long FRAGMENT_BYTES = 32 << 10;
  private static final int ONE_WAY_FRAGMENTS = 8;

  private final MemorySegment link;
  private final Ring ring;
  private final SwapSlots slots;
  private final Lender lender;
  // Made now, so that a loan can be taken back on a full heap.
  private final BooleanSupplier beingWritten;
  private final long loanBytes;
  private final long fragmentBytes;
  // How much bulk space had been used when each cell was written.
  private final long[] bulkEnds = new long[Ring.CELLS];
  private long written;
  private long finished;
  private long bulkWritten;
  private long bulkFreed;
  private long sentWithoutSlot;
  private boolean onLoan;

  RingWriter(MemorySegment link, LinkLayout layout, Ring ring, SwapSlots slots, Lender lender) {
    this.link = link;
    this.ring = ring;
    this.slots = slots;
    this.lender = lender;
    this.beingWritten = () -> ring.getVolatile(Ring.WRITING) != 0;
    this.loanBytes = layout.loanBytes();
    this.fragmentBytes = Math.min(FRAGMENT_BYTES, ring.bulkBytes / 2);
  }

  long trySend(long stamp, HostMemory source, long offset, long length) {
    if (length > Ring.INLINE_BYTES) {
      return trySendLong(stamp, source, offset, length);
    }
    if (!hasCell()) {
      return 0;
    }
    Copies.copy(
        link,
        (long) ring.start + Ring.cell(written) + Ring.PAYLOAD,
        source.segment(),
        offset,
        length);
    publish(stamp, Ring.INLINE, 0, length);
    return length;
  }

  private long trySendLong(long stamp, HostMemory source, long offset, long length) {
    // When slots stop coming back, data is going one way, and a loan lets the two cores share it.
    boolean oneWay = slots.slotBytes > 0 && slots.isEmpty() && sentWithoutSlot >= ONE_WAY_FRAGMENTS;
    boolean lends = length >= (oneWay ? loanBytes / 8 : loanBytes);
    if (!hasCell() || (lends && tryLend(Ring.LOAN, stamp, source, offset, length))) {
      return 0;
    }
    if (!slots.isEmpty()) {
      sentWithoutSlot = 0;
      int slot = slots.take();
      long fragment = Math.min(length, slots.slotBytes);
      Copies.copy(link, slots.offset(slot), source.segment(), offset, fragment);
      publish(stamp, Ring.SLOT, slot, fragment);
      return fragment;
    }
    long start = bulkWritten & (ring.bulkBytes - 1);
    long fragment = Math.min(Math.min(length, fragmentBytes), ring.bulkBytes - start);
    if (!hasBulk(Ring.padded(fragment))) {
      return 0;
    }
    Copies.copy(link, start + ring.start + Ring.BULK_START, source.segment(), offset, fragment);
    bulkWritten += Ring.padded(fragment);
    sentWithoutSlot++;
    publish(stamp, Ring.BULK, 0, fragment);
    return fragment;
  }

  /** Posts a LOAN or a SHARE in a cell that is free, if the memory can be lent. */
  boolean tryLend(int kind, long stamp, HostMemory source, long offset, long length) {
    long ticket = lendUnannounced(source);
    if (onLoan) {
      int cell = Ring.cell(written);
      ring.set(cell + Ring.LOAN_TICKET, ticket);
      ring.set(cell + Ring.LOAN_OFFSET, offset);
      ring.set(cell + Ring.LOAN_LENGTH, length);
      publish(stamp, kind, 0, 0);
    }
    return onLoan;
  }

  /** Starts a loan that no cell tells of, if the memory can be lent, and returns its ticket. */
  long lendUnannounced(HostMemory memory) {
    long ticket = lender.lend(memory);
    onLoan = ticket != Lender.NO_TICKET;
    return ticket;
  }

  long addToLoan(HostMemory memory) {
    return lender.lendAlso(memory);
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

  /** Ends a loan that the reader has finished with, or is known to pass over. */
  void endLoan() {
    onLoan = false;
    lender.returned();
  }

  private void publish(long stamp, int kind, int slot, long length) {
    int cell = Ring.cell(written);
    ring.set(cell + Ring.STAMP, stamp);
    ring.setRelease(cell, Ring.header(written, kind, slot, length));
    bulkEnds[(int) written & (Ring.CELLS - 1)] = bulkWritten;
    written++;
    // Takes a later cell's cache line from the reader now, while this one is on its way.
    if (written + 1 - finished < Ring.CELLS) {
      ring.set(Ring.cell(written + 1) + Ring.STAMP, 0);
    }
  }

  boolean hasCell() {
    if (written - finished == Ring.CELLS) {
      refresh();
    }
    return written - finished < Ring.CELLS;
  }

  private boolean hasBulk(long wanted) {
    if (bulkWritten + wanted - bulkFreed > ring.bulkBytes) {
      refresh();
    }
    return bulkWritten + wanted - bulkFreed <= ring.bulkBytes;
  }

  // This takes a cache line from the reader, so it is done only when the old count is not enough.
  private void refresh() {
    long count = ring.getAcquire(Ring.FINISHED);
    if (count != finished) {
      finished = count;
      bulkFreed = bulkEnds[(int) (count - 1) & (Ring.CELLS - 1)];
    }
  }

  /** Takes back a loan: the reader rejects what it reads after this, and starts no more writes. */
  void close() {
    if (onLoan) {
      ring.setVolatile(Ring.REVOKED, 1);
      lender.takeBack(beingWritten);
      onLoan = false;
    }
  }
}
