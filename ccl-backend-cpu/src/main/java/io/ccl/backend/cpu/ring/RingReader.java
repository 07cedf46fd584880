package io.ccl.backend.cpu.ring;

import io.ccl.spi.FragmentSink;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** The reading end of a {@link Ring}. */
public final class RingReader {
  // Keeps a try-call short however much is lent.
  private static final long LOAN_FRAGMENT_BYTES = 16 << 20;

  private final Ring ring;
  private final Borrower borrower;
  private long finished;
  private long bulkRead;
  // How much of the current cell the sink has had.
  private long consumed;
  private @Nullable String breakage;

  public RingReader(Ring ring, Borrower borrower) {
    this.ring = ring;
    this.borrower = borrower;
  }

  /** As {@code RankTransport.tryReceive}. */
  public long tryReceive(FragmentSink sink) {
    int cell = Ring.cell(finished);
    long header = ring.getAcquire(cell);
    if (!Ring.isHeaderOf(header, finished)) {
      return 0;
    }
    long stamp = ring.get(cell + Ring.STAMP);
    int kind = Ring.kind(header);
    if (kind == Ring.LOAN) {
      return tryReceiveLoan(cell, stamp, sink);
    }
    long length = Ring.length(header);
    long start =
        kind == Ring.INLINE
            ? cell + Ring.PAYLOAD
            : Ring.BULK_START + (bulkRead & (ring.bulkBytes - 1));
    long taken = sink.accept(stamp, ring.memory, start + consumed, length - consumed);
    if (advance(taken, length) && kind == Ring.BULK) {
      bulkRead += Ring.padded(length);
    }
    return taken;
  }

  private long tryReceiveLoan(int cell, long stamp, FragmentSink sink) {
    if (isRevoked()) {
      return 0;
    }
    long length = ring.get(cell + Ring.LOAN_LENGTH);
    long taken = 0;
    try {
      taken =
          sink.accept(
              stamp,
              borrower.borrow(ring.get(cell + Ring.PAYLOAD)),
              ring.get(cell + Ring.LOAN_OFFSET) + consumed,
              Math.min(length - consumed, LOAN_FRAGMENT_BYTES));
    } catch (IOException e) {
      breakage = "the memory that it lent cannot be opened (" + e + ")";
    } catch (IllegalStateException freed) {
      if (!isRevoked()) {
        throw freed;
      }
    }
    // What was read counts only if the loan still stood after the last byte.
    VarHandle.loadLoadFence();
    if (isRevoked()) {
      return 0;
    }
    advance(taken, length);
    return taken;
  }

  private boolean isRevoked() {
    if (breakage == null && ring.getAcquire(Ring.REVOKED) != 0) {
      breakage = "it took back the memory that it had lent";
    }
    return breakage != null;
  }

  private boolean advance(long taken, long length) {
    consumed += taken;
    if (consumed < length) {
      return false;
    }
    consumed = 0;
    ring.setRelease(Ring.FINISHED, ++finished);
    return true;
  }

  /** Returns whether a fragment is waiting. */
  public boolean hasFragment() {
    return Ring.isHeaderOf(ring.getAcquire(Ring.cell(finished)), finished);
  }

  /** Returns why a loan could not be read, after which nothing more is. */
  public @Nullable String breakage() {
    return breakage;
  }
}
