package io.ccl.stress.chaos;

import java.util.Locale;

/** What goes wrong in a trial. {@link Trial} says how, and what must follow. */
enum Fault {
  KILL,
  KILL_TWICE,
  KILL_JOINING,
  PAUSE,
  FREEZE,
  MISMATCH,
  ABORT,
  INTERRUPT,
  CLOSE,
  THROWING_CALLBACK,
  FULL_HEAP,
  NO_DESCRIPTORS,
  CONTROL_CLOSED,
  CONTROL_RESET,
  LOSS,
  OUTAGE,
  PARTITION;

  boolean needsNetwork() {
    return this == LOSS || this == OUTAGE || this == PARTITION;
  }

  /** Returns whether the job keeps opening communicators, so that the fault can hit an opening. */
  boolean opensChildren() {
    return this == NO_DESCRIPTORS || this == CONTROL_CLOSED || this == CONTROL_RESET;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
