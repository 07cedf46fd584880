package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;
import java.io.IOException;

/** The reader's side of a {@link Lender}. */
@FunctionalInterface
public interface Borrower {
  /** Returns lent memory, or throws if its owner has gone or taken it back. */
  HostMemory borrow(long ticket) throws IOException;

  /** Is told that nothing borrowed so far is in use any more. */
  default void release() {}
}
