package io.ccl.runtime.membership;

import io.ccl.runtime.net.Warnings;

/** The news that a wait has lasted longer than {@code stall.warning}. */
record StallWarning(long communicator, int rank, StallReport late, long nanos) {

  void log() {
    Warnings.warn(
        (late.subject() + ": rank " + rank + " has waited " + Warnings.words(nanos))
            + (" for " + late.account()));
  }
}
