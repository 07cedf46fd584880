package io.ccl.runtime.control.wire;

/** Lengths of time in words. */
public final class Durations {
  private Durations() {}

  /** Returns words such as {@code 250 ms}, {@code 1.5 s} or {@code 300 s}. */
  public static String words(long nanos) {
    long millis = nanos / 1_000_000;
    if (millis < 1000) {
      return millis + " ms";
    }
    long tenths = millis % 1000 / 100;
    return millis / 1000 + (tenths == 0 || millis >= 10_000 ? "" : "." + tenths) + " s";
  }
}
