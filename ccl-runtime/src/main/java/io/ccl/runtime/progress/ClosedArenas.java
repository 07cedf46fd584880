package io.ccl.runtime.progress;

import io.ccl.CclException;
import io.ccl.runtime.membership.Membership;
import io.ccl.spi.HostMemory;

/**
 * Blames the right rank for an arena that is closed during a call. Between threads a receiver reads
 * the sender's memory in place, so it is the receiver that gets the JDK's exception.
 */
public final class ClosedArenas {
  private ClosedArenas() {}

  public static boolean isClosed(HostMemory memory) {
    return !memory.segment().scope().isAlive();
  }

  public static CclException blame(Membership membership, int owner) {
    return membership.blame(
        owner,
        "closed the arena of a buffer while a call was using it: await the request before closing");
  }
}
