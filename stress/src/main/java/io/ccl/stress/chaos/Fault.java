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
  LOSS,
  OUTAGE,
  PARTITION;

  boolean needsNetwork() {
    return this == LOSS || this == OUTAGE || this == PARTITION;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
