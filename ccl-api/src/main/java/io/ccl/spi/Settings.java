package io.ccl.spi;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.internal.LocalAddresses;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import javax.net.ssl.SSLContext;

/**
 * A job's settings. One named {@code shm.dir} comes from the options, else the system property
 * {@code ccl.shm.dir}, else the environment variable {@code CCL_SHM_DIR}. Letter case and spaces
 * around a value are ignored, and a blank value counts as unset. A bad value is an {@link
 * IllegalArgumentException} that names the setting and what it takes.
 */
public final class Settings {
  private static final Pattern QUANTITY = Pattern.compile("([0-9]*\\.?[0-9]+)\\s*([a-z]*)");
  private static final Pattern PORTS = Pattern.compile("([0-9]{1,5})(?:\\s*[-:]\\s*([0-9]{1,5}))?");
  private static final long SECOND = 1_000_000_000L;

  private final CclOptions options;
  private final Map<String, String> properties;
  private final Map<String, String> environment;

  private Settings(
      CclOptions options, Map<String, String> properties, Map<String, String> environment) {
    this.options = options;
    this.properties = Map.copyOf(properties);
    this.environment = Map.copyOf(environment);
  }

  /** Returns the settings that these options give, with this JVM's properties and environment. */
  public static Settings of(CclOptions options) {
    Map<String, String> properties = new HashMap<>();
    for (String key : System.getProperties().stringPropertyNames()) {
      properties.put(key, System.getProperty(key, ""));
    }
    return of(options, properties, System.getenv());
  }

  /** Returns the settings that these three sources give, in this order of precedence. */
  public static Settings of(
      CclOptions options, Map<String, String> properties, Map<String, String> environment) {
    return new Settings(options, properties, environment);
  }

  /** Returns the environment variable for a setting's name. */
  public static String variable(String name) {
    return "CCL_" + name.toUpperCase(Locale.ROOT).replace('.', '_');
  }

  /** Returns a setting's text, stripped. */
  public Optional<String> text(String name) {
    return present(options.settings(), name)
        .or(() -> present(properties, "ccl." + name))
        .or(() -> present(environment, variable(name)));
  }

  /** Returns a setting that is true or false; also yes, no, on, off, 1 and 0. */
  public boolean flag(String name, boolean fallback) {
    return parse(
            name,
            "true or false",
            text ->
                switch (text) {
                  case "true", "yes", "on", "1" -> true;
                  case "false", "no", "off", "0" -> false;
                  default -> throw new IllegalArgumentException();
                })
        .orElse(fallback);
  }

  /** Returns a whole number within bounds, which are inclusive. */
  public Optional<Integer> integer(String name, int min, int max) {
    return parse(
        name,
        "a whole number from " + min + " to " + max,
        text -> {
          int value = Integer.parseInt(text);
          require(value >= min && value <= max);
          return value;
        });
  }

  /** Returns a positive time, such as {@code 30} (seconds), {@code 500ms} or {@code 2m}. */
  public Duration duration(String name, Duration fallback) {
    return parse(
            name,
            "a positive time such as 30, 30s, 500ms, 2m or 1h",
            text ->
                Duration.ofNanos(
                    quantity(
                        text,
                        unit ->
                            switch (unit) {
                              case "ns" -> 1L;
                              case "us" -> 1_000L;
                              case "ms" -> 1_000_000L;
                              case "", "s", "sec", "second", "seconds" -> SECOND;
                              case "m", "min", "minute", "minutes" -> 60 * SECOND;
                              case "h", "hour", "hours" -> 3600 * SECOND;
                              default -> throw new IllegalArgumentException();
                            })))
        .orElse(fallback);
  }

  /** Returns a positive size, such as {@code 4096} or {@code 64MiB}. All units are binary. */
  public long bytes(String name, long fallback) {
    return parse(
            name,
            "a positive size such as 4096, 64KiB or 1GiB",
            text ->
                quantity(
                    text,
                    unit ->
                        switch (unit) {
                          case "", "b" -> 1L;
                          case "k", "kb", "kib" -> 1L << 10;
                          case "m", "mb", "mib" -> 1L << 20;
                          case "g", "gb", "gib" -> 1L << 30;
                          default -> throw new IllegalArgumentException();
                        }))
        .orElse(fallback);
  }

  /** Returns the longest that a call may wait. */
  public Duration timeout() {
    return duration("timeout", Duration.ofMinutes(5));
  }

  /** Returns how long a host may be silent before it counts as dead, on every transport. */
  public Duration heartbeatTimeout() {
    return duration("heartbeat.timeout", Duration.ofMinutes(1));
  }

  /** Returns the job's name, which is empty unless it is set. */
  public String jobName() {
    String name = text("job.name").orElse("");
    if (!name.isEmpty() && !name.matches("[\\p{L}\\p{N}\\p{Punct} ]{1,64}")) {
      throw invalid("job.name", "up to 64 letters, digits, spaces and ASCII punctuation marks");
    }
    return name;
  }

  /** Returns the name for a thread of this job, such as {@code ccl-tcp-0 [training]}. */
  public String threadName(String name) {
    String job = jobName();
    return job.isEmpty() ? name : name + " [" + job + "]";
  }

  /** Returns a message for the log, with the job's name in front if it has one. */
  public String logLine(String message) {
    String job = jobName();
    return job.isEmpty() ? message : "[" + job + "] " + message;
  }

  /** Returns the ports to try listening on, in order: just 0, for any, unless a range is set. */
  public List<Integer> ports() {
    return parse(
            "port.range",
            "a range of ports such as 40000-40100",
            text -> {
              Matcher range = PORTS.matcher(text);
              require(range.matches());
              int first = Integer.parseInt(range.group(1));
              int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
              require(first >= 1 && first <= last && last <= 65535);
              return IntStream.rangeClosed(first, last).boxed().toList();
            })
        .orElse(List.of(0));
  }

  /**
   * Returns this host's addresses for a list of network interfaces, such as {@code eth0, 10.1.0.7}.
   * It is empty if the setting is unset.
   */
  public List<InetAddress> localAddresses(String name) {
    List<InetAddress> addresses = new ArrayList<>();
    try {
      for (String each : text(name).map(list -> list.split("\\s*,\\s*")).orElse(new String[0])) {
        Optional<InetAddress> address = LocalAddresses.find(each);
        if (address.isEmpty()) {
          throw invalid(name, "a name or an address of this host: " + LocalAddresses.describeAll());
        }
        addresses.add(address.get());
      }
    } catch (IOException e) {
      throw new CclException("cannot list this host's network interfaces: " + e, e);
    }
    return List.copyOf(addresses);
  }

  /** Returns whether traffic that crosses a network must be encrypted. */
  public boolean tls() {
    return flag("tls", sslContext().isPresent());
  }

  /** Returns the user's own keys and trust for TLS. */
  public Optional<SSLContext> sslContext() {
    return options.sslContext();
  }

  /** Returns the error for a bad value; {@code takes} describes the values that are allowed. */
  public IllegalArgumentException invalid(String name, String takes) {
    String shown = text(name).orElse("").replaceAll("\\p{Cntrl}", "?");
    return new IllegalArgumentException(
        variable(name) + " (ccl." + name + ") is \"" + shown + "\", but takes " + takes);
  }

  private <V> Optional<V> parse(String name, String takes, Function<String, V> parser) {
    try {
      return text(name).map(text -> parser.apply(text.toLowerCase(Locale.ROOT)));
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw invalid(name, takes);
    }
  }

  private static long quantity(String text, Function<String, Long> units) {
    Matcher parts = QUANTITY.matcher(text);
    require(parts.matches());
    BigDecimal unit = BigDecimal.valueOf(units.apply(parts.group(2)));
    long value = new BigDecimal(parts.group(1)).multiply(unit).toBigInteger().longValueExact();
    require(value > 0);
    return value;
  }

  private static void require(boolean valid) {
    if (!valid) {
      throw new IllegalArgumentException();
    }
  }

  private static Optional<String> present(Map<String, String> source, String key) {
    return Optional.ofNullable(source.get(key)).map(String::strip).filter(text -> !text.isEmpty());
  }
}
