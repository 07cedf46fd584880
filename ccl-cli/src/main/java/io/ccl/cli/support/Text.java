package io.ccl.cli.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;

/** Text for terminals and pages. */
public final class Text {
  private static final String[] BINARY_UNITS = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

  private Text() {}

  /** Formats the same way in every locale, so that scripts can read the result. */
  @SuppressWarnings("AnnotateFormatMethod")
  public static String format(String template, Object... values) {
    return String.format(Locale.ROOT, template, values);
  }

  /** Returns a size such as {@code 32 KiB} or {@code 1.5 GiB}. */
  public static String bytes(long bytes) {
    int unit = bytes < 1024 ? 0 : (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    String number = format("%.1f", bytes / Math.pow(1024, unit));
    return number.replace(".0", "") + " " + BINARY_UNITS[unit];
  }

  /** Returns a time such as {@code 30 s} or {@code 0.5 s}. */
  public static String seconds(Duration time) {
    return BigDecimal.valueOf(time.toMillis(), 3).stripTrailingZeros().toPlainString() + " s";
  }

  /** Returns untrusted text as one line, with no terminal control characters. */
  public static String line(String text) {
    return text.strip().replaceAll("\\s*\\R\\s*", " ").replaceAll("[\\p{Cc}\\p{Cf}]", "?");
  }

  /** Escapes untrusted text for an HTML element or a quoted attribute. */
  public static String html(String text) {
    return text.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;")
        .replace("'", "&#39;");
  }

  /** Returns a text file that lies beside a class. */
  public static String resource(Class<?> owner, String name) {
    try (InputStream in = Objects.requireNonNull(owner.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
