package io.ccl.runtime.comm;

import io.ccl.runtime.net.Warnings;

/** Releases things so that one step's failure skips no other, and hides no earlier failure. */
final class Cleanup {
  private Cleanup() {}

  /** Runs each step, and returns whether all succeeded. It never throws. */
  static boolean all(Runnable... steps) {
    boolean succeeded = true;
    for (Runnable step : steps) {
      try {
        step.run();
      } catch (Throwable e) {
        succeeded = false;
        Warnings.warn("A resource could not be released", e);
      }
    }
    return succeeded;
  }
}
