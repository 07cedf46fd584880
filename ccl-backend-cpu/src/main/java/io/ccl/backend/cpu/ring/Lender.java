package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;
import java.util.function.BooleanSupplier;

/** Lets the peer on one link see this rank's memory where it lies. One loan is out at a time. */
public interface Lender {
  /** The ticket of memory that cannot be lent. */
  long NO_TICKET = -1;

  /** Lends nothing. */
  Lender NOTHING =
      new Lender() {
        @Override
        public long lend(HostMemory memory) {
          return NO_TICKET;
        }

        @Override
        public long lendAlso(HostMemory memory) {
          return NO_TICKET;
        }

        @Override
        public void takeBack(BooleanSupplier beingWritten) {}
      };

  /** Returns what {@link Borrower#borrow} finds the memory by. */
  long lend(HostMemory memory);

  /** Adds memory that the peer only reads to the loan that is out, once at most. */
  long lendAlso(HostMemory memory);

  /** Ends a loan that the peer has finished with. */
  default void returned() {}

  /**
   * Ends a loan that the peer may still be reading, and returns once no write of the peer's can
   * reach the caller any more.
   */
  void takeBack(BooleanSupplier beingWritten);
}
