package io.ccl.runtime;

/** Releases things so that one step's failure skips no other, and hides no earlier failure. */
final class Cleanup {
  private Cleanup() {}

  static void all(Runnable... steps) {
    for (Runnable step : steps) {
      try {
        step.run();
      } catch (RuntimeException e) {
        System.getLogger("io.ccl")
            .log(System.Logger.Level.WARNING, "A resource could not be released", e);
      }
    }
  }
}
