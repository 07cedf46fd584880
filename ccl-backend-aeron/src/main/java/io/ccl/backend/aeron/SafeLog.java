package io.ccl.backend.aeron;

import java.lang.System.Logger.Level;

/** Logging that never throws, because Aeron calls it in the middle of its own work. */
final class SafeLog {
  private static final System.Logger LOGGER = System.getLogger("io.ccl.backend.aeron");

  private SafeLog() {}

  /** Initialises this class, and so its logger, while heap and descriptors are available. */
  static void prepare() {}

  static void debug(String what, Throwable failure) {
    log(Level.DEBUG, what, failure);
  }

  static void warn(String what, Throwable failure) {
    log(Level.WARNING, what, failure);
  }

  private static void log(Level level, String what, Throwable failure) {
    try {
      LOGGER.log(level, what, failure);
    } catch (Throwable ignored) {
      // The heap is full, descriptors have run out, or the program's logger is broken.
    }
  }
}
