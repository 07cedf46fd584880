package io.ccl.runtime.control;

import io.ccl.runtime.control.wire.Patience;

/** The news that a wait has lasted longer than {@code stall.warning}. */
record Warning(long communicator, int rank, Lateness late, long nanos) {

  void log() {
    Patience.warn(
        (late.subject() + ": rank " + rank + " has waited " + Patience.words(nanos))
            + (" for " + late.account()));
  }
}
