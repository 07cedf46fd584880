package io.ccl.runtime.control;

import io.ccl.runtime.control.wire.Durations;

/** The news that a wait has lasted longer than {@code stall.warning}. */
record Warning(long communicator, int rank, Lateness late, long nanos) {
  static System.Logger logger() {
    return System.getLogger("io.ccl");
  }

  void issue() {
    logger()
        .log(
            System.Logger.Level.WARNING,
            (late.subject() + ": rank " + rank + " has waited " + Durations.words(nanos))
                + (" for " + late.account()));
  }
}
