package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;

/** Lets the reader of one ring see its writer's memory where it lies. One loan is out at a time. */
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
        public void endLoan(boolean finished) {}
      };

  /** Returns what {@link Borrower#borrow} finds the memory by. */
  long lend(HostMemory memory);

  /** Ends the loan: the reader has finished, or else may still be reading. */
  void endLoan(boolean finished);
}
