package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The reader's side of a {@link Lender}. */
@FunctionalInterface
public interface Borrower {
  /**
   * Returns lent memory, or null if this rank cannot open it just now and is to ask again.
   *
   * @throws IOException if its owner has gone or taken it back
   */
  @Nullable HostMemory borrow(long ticket) throws IOException;

  /** Is told that nothing borrowed so far is in use any more. */
  default void release() {}
}
