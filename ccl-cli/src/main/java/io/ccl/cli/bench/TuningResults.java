package io.ccl.cli.bench;

import io.ccl.cli.support.Choices;
import io.ccl.cli.support.Text;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Each algorithm's best time at each size, and the tuning table that follows from them. */
final class TuningResults {
  /** A smaller gain over the built-in choice is as likely to be noise. */
  private static final double MIN_SPEED_UP = 1.1;

  private static final String ROW = "%-15s %5s %12s  %s\n";

  private static final class SizeTimes {
    final Map<String, Double> seconds = new TreeMap<>();
    String builtIn = "";

    String winner() {
      var fastest = Collections.min(seconds.entrySet(), Map.Entry.comparingByValue());
      return secondsOf(builtIn) > fastest.getValue() * MIN_SPEED_UP ? fastest.getKey() : builtIn;
    }

    double secondsOf(String algorithm) {
      return seconds.getOrDefault(algorithm, Double.POSITIVE_INFINITY);
    }
  }

  private final Map<BenchOperation, NavigableMap<Long, SizeTimes>> timesBySize =
      new EnumMap<>(BenchOperation.class);

  void record(
      BenchOperation operation,
      long blockBytes,
      String algorithm,
      double seconds,
      boolean builtIn) {
    SizeTimes times =
        timesBySize
            .computeIfAbsent(operation, _ -> new TreeMap<>())
            .computeIfAbsent(blockBytes, _ -> new SizeTimes());
    // A table cannot name a backend's own collectives.
    if (TuneRank.ALGORITHMS.contains(algorithm)) {
      times.seconds.merge(algorithm, seconds, Math::min);
      times.builtIn = builtIn ? algorithm : times.builtIn;
    }
  }

  String report() {
    String line = "%-15s %10s  %-18s %10s  %-18s %10s\n";
    StringBuilder text = new StringBuilder();
    text.append(Text.format(line, "collective", "block", "built in", "us", "chosen", "us"));
    withAnyTime()
        .forEach(
            (operation, sizes) ->
                sizes.forEach(
                    (bytes, times) ->
                        text.append(
                            Text.format(
                                line,
                                Choices.label(operation),
                                Text.bytes(bytes),
                                times.builtIn,
                                times.builtIn.isEmpty() ? "" : micros(times, times.builtIn),
                                times.winner(),
                                micros(times, times.winner())))));
    return text.toString();
  }

  /**
   * Returns the tuning table. Where the winner changes between two sizes, the boundary is their
   * geometric mean. The last winner applies up to twice the largest size that was timed.
   */
  String table(int ranks, String about) {
    StringBuilder text = new StringBuilder("ccl-tuning 1\n# " + Text.line(about) + "\n");
    text.append(Text.format(ROW, "# collective", "ranks", "max-bytes", "algorithm"));
    withAnyTime()
        .forEach(
            (operation, sizes) ->
                sizes.forEach(
                    (bytes, times) -> {
                      Map.Entry<Long, SizeTimes> next = sizes.higherEntry(bytes);
                      if (next == null || !next.getValue().winner().equals(times.winner())) {
                        long most =
                            next == null
                                ? 2 * bytes
                                : (long) Math.sqrt((double) bytes * next.getKey());
                        text.append(
                            Text.format(
                                ROW, Choices.label(operation), ranks, most, times.winner()));
                      }
                    }));
    return text.toString();
  }

  private Map<BenchOperation, NavigableMap<Long, SizeTimes>> withAnyTime() {
    timesBySize
        .values()
        .forEach(sizes -> sizes.values().removeIf(times -> times.seconds.isEmpty()));
    return timesBySize;
  }

  private static String micros(SizeTimes times, String algorithm) {
    return Table.micros(times.secondsOf(algorithm) * 1e6);
  }
}
