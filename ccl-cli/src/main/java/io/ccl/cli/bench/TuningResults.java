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
  private static final double WORTHWHILE = 1.1;

  private static final String ROW = "%-15s %5s %12s  %s\n";

  private static final class Heat {
    final Map<String, Double> seconds = new TreeMap<>();
    String builtIn = "";

    String winner() {
      var fastest = Collections.min(seconds.entrySet(), Map.Entry.comparingByValue());
      return secondsOf(builtIn) > fastest.getValue() * WORTHWHILE ? fastest.getKey() : builtIn;
    }

    double secondsOf(String algorithm) {
      return seconds.getOrDefault(algorithm, Double.POSITIVE_INFINITY);
    }
  }

  private final Map<BenchOperation, NavigableMap<Long, Heat>> heats =
      new EnumMap<>(BenchOperation.class);

  void record(
      BenchOperation operation,
      long blockBytes,
      String algorithm,
      double seconds,
      boolean builtIn) {
    Heat heat =
        heats
            .computeIfAbsent(operation, _ -> new TreeMap<>())
            .computeIfAbsent(blockBytes, _ -> new Heat());
    // A table cannot name a backend's own collectives.
    if (TuneRank.ALGORITHMS.contains(algorithm)) {
      heat.seconds.merge(algorithm, seconds, Math::min);
      heat.builtIn = builtIn ? algorithm : heat.builtIn;
    }
  }

  String report() {
    String line = "%-15s %10s  %-18s %10s  %-18s %10s\n";
    StringBuilder text = new StringBuilder();
    text.append(Text.format(line, "collective", "block", "built in", "us", "chosen", "us"));
    contested()
        .forEach(
            (operation, sizes) ->
                sizes.forEach(
                    (bytes, heat) ->
                        text.append(
                            Text.format(
                                line,
                                Choices.label(operation),
                                Text.bytes(bytes),
                                heat.builtIn,
                                heat.builtIn.isEmpty() ? "" : micros(heat, heat.builtIn),
                                heat.winner(),
                                micros(heat, heat.winner())))));
    return text.toString();
  }

  /**
   * Each winner reigns up to the geometric mean of its last size and its successor's first, and the
   * last up to twice the largest size that was timed.
   */
  String table(int ranks, String about) {
    StringBuilder text = new StringBuilder("ccl-tuning 1\n# " + Text.line(about) + "\n");
    text.append(Text.format(ROW, "# collective", "ranks", "max-bytes", "algorithm"));
    contested()
        .forEach(
            (operation, sizes) ->
                sizes.forEach(
                    (bytes, heat) -> {
                      Map.Entry<Long, Heat> next = sizes.higherEntry(bytes);
                      if (next == null || !next.getValue().winner().equals(heat.winner())) {
                        long most =
                            next == null
                                ? 2 * bytes
                                : (long) Math.sqrt((double) bytes * next.getKey());
                        text.append(
                            Text.format(ROW, Choices.label(operation), ranks, most, heat.winner()));
                      }
                    }));
    return text.toString();
  }

  private Map<BenchOperation, NavigableMap<Long, Heat>> contested() {
    heats.values().forEach(sizes -> sizes.values().removeIf(heat -> heat.seconds.isEmpty()));
    return heats;
  }

  private static String micros(Heat heat, String algorithm) {
    return Table.micros(heat.secondsOf(algorithm) * 1e6);
  }
}
