package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;
import java.util.function.BooleanSupplier;

/**
 * Lets the peer on one link use this rank's memory in place, with no copy. This is called a loan,
 * and a link has at most one at a time in each direction.
 */
public interface Lender {
  /** Returned instead of a ticket if the memory cannot be lent. */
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
        public void revoke(BooleanSupplier beingWritten) {}
      };

  /** Starts a loan, and returns the ticket that the peer passes to {@link Borrower#borrow}. */
  long lend(HostMemory memory);

  /** Adds a second buffer, which the peer only reads, to the current loan. At most once a loan. */
  long lendAlso(HostMemory memory);

  /** Ends a loan that the peer has finished with. */
  default void returned() {}

  /**
   * Revokes a loan that the peer may still be using. Once this returns, the peer can no longer
   * write to memory that the caller can see.
   */
  void revoke(BooleanSupplier beingWritten);
}
