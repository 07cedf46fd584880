package io.ccl.runtime.net;

import io.ccl.spi.Settings;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Logs warnings, and says after how long a wait gets one. */
public final class Warnings {
  private Warnings() {}

  public static long warningNanos(Settings settings) {
    return settings.duration("stall.warning", Duration.ofSeconds(30)).toNanos();
  }

  public static void warn(String message) {
    warn(message, null);
  }

  /** Logs a warning. It never throws, since a broken logger must not fail a healthy job. */
  public static void warn(String message, @Nullable Throwable cause) {
    try {
      System.getLogger("io.ccl").log(System.Logger.Level.WARNING, message, cause);
    } catch (Throwable cannotLog) {
      // A handler threw, or the logger needed memory or a file that it could not get.
    }
  }

  /** Returns text such as {@code 250 ms}, {@code 1.5 s} or {@code 300 s}. */
  public static String words(long nanos) {
    long millis = nanos / 1_000_000;
    if (millis < 1000) {
      return millis + " ms";
    }
    long tenths = millis % 1000 / 100;
    return millis / 1000 + (tenths == 0 || millis >= 10_000 ? "" : "." + tenths) + " s";
  }
}
