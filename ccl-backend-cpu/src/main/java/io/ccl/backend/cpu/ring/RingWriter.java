package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import java.lang.invoke.VarHandle;

/** The writing end of a {@link Ring}. */
public final class RingWriter {
  /** Below this, copying is quicker than waiting for a loan to come back. */
  public static final long LOAN_BYTES = Long.getLong("x.loan", 16 << 10);

  // A message that fits the ring should not wait for its receiver.
  private static final long MESSAGE_LOAN_BYTES = 128 << 10;
  private static final long FRAGMENT_BYTES = Long.getLong("x.fragment", 32 << 10);
  private static final long BURST_BYTES = Long.getLong("x.burst", 64 << 10);

  private final Ring ring;
  private final RankDevice<?> bytes;
  private final Lender lender;
  private final long loanBytes;
  private final long fragmentBytes;
  // How much bulk space had been used when each cell was written.
  private final long[] bulkEnds = new long[Ring.CELLS];
  private long written;
  private long finished;
  private long bulkWritten;
  private long bulkFreed;
  private boolean onLoan;

  /** {@code bytes} is a host device of one-byte elements, which does the copying. */
  public RingWriter(Ring ring, Lane lane, RankDevice<?> bytes, Lender lender) {
    this.loanBytes = lane == Lane.COLLECTIVE ? LOAN_BYTES : MESSAGE_LOAN_BYTES;
    this.ring = ring;
    this.bytes = bytes;
    this.lender = lender;
    this.fragmentBytes = Math.min(FRAGMENT_BYTES, ring.bulkBytes / 2);
  }

  /** As {@code RankTransport.trySend}. */
  public long trySend(long stamp, HostMemory source, long offset, long length) {
    if (length > Ring.INLINE_BYTES) {
      return trySendLong(stamp, source, offset, length);
    }
    if (!hasCell()) {
      return 0;
    }
    bytes.copy(ring.memory, Ring.cell(written) + Ring.PAYLOAD, source, offset, length);
    publish(stamp, Ring.INLINE, length);
    return length;
  }

  private long trySendLong(long stamp, HostMemory source, long offset, long length) {
    if (onLoan) {
      refresh();
      if (finished < written) {
        return 0;
      }
      onLoan = false;
      lender.endLoan(true);
      return length;
    }
    if (length >= loanBytes && hasCell() && tryLend(stamp, source, offset, length)) {
      return 0;
    }
    long sent = 0;
    while (sent < length && sent < BURST_BYTES && hasCell()) {
      long start = bulkWritten & (ring.bulkBytes - 1);
      long fragment = Math.min(Math.min(length - sent, fragmentBytes), ring.bulkBytes - start);
      if (!hasBulk(Ring.padded(fragment))) {
        break;
      }
      bytes.copy(ring.memory, Ring.BULK_START + start, source, offset + sent, fragment);
      bulkWritten += Ring.padded(fragment);
      publish(stamp, Ring.BULK, fragment);
      sent += fragment;
    }
    return sent;
  }

  private boolean tryLend(long stamp, HostMemory source, long offset, long length) {
    long ticket = lender.lend(source);
    onLoan = ticket != Lender.NO_TICKET;
    if (onLoan) {
      int cell = Ring.cell(written);
      ring.set(cell + Ring.PAYLOAD, ticket);
      ring.set(cell + Ring.LOAN_OFFSET, offset);
      ring.set(cell + Ring.LOAN_LENGTH, length);
      publish(stamp, Ring.LOAN, 0);
    }
    return onLoan;
  }

  private void publish(long stamp, int kind, long length) {
    int cell = Ring.cell(written);
    ring.set(cell + Ring.STAMP, stamp);
    ring.setRelease(cell, Ring.header(written, kind, length));
    bulkEnds[(int) written & (Ring.CELLS - 1)] = bulkWritten;
    written++;
  }

  private boolean hasCell() {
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

  /** Takes back a loan: the reader rejects whatever it reads after this. */
  public void close() {
    if (onLoan) {
      onLoan = false;
      ring.setRelease(Ring.REVOKED, 1);
      VarHandle.fullFence();
      lender.endLoan(false);
    }
  }
}
