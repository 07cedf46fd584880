package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Gives this rank access to the memory that the peer's {@link Lender} has lent. */
@FunctionalInterface
public interface Borrower {
  /**
   * Returns the lent memory, or null if it cannot be opened at the moment and the caller should
   * retry.
   *
   * @throws IOException if its owner has gone or has revoked the loan
   */
  @Nullable HostMemory borrow(long ticket) throws IOException;

  /** Called when this rank has stopped using all the memory that it borrowed. */
  default void release() {}
}
