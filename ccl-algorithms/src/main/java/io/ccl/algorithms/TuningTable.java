package io.ccl.algorithms;

import io.ccl.CclOptions;
import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.algorithms.patterns.CallSpec;
import io.ccl.spi.Collective;
import io.ccl.spi.Settings;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A user's choice of algorithms, which overrides the built-in table. See docs/algorithms.md. */
final class TuningTable {
  private static final TableFormat FORMAT =
      new TableFormat("ccl-tuning", "1", "the tuning table", "ccl tune", 1 << 20);
  private static final String ANY = "*";

  private record Row(
      Collective collective, long minRanks, long maxRanks, long maxBytes, Algorithm algorithm) {}

  private final List<Row> rows;

  private TuningTable(List<Row> rows) {
    this.rows = rows;
  }

  /** Reads a table's text; the empty string means that there is none. */
  static TuningTable parse(String text) {
    List<Row> rows = new ArrayList<>();
    if (!text.isEmpty()) {
      FORMAT.read(text, line -> rows.add(row(fields(line))));
    }
    return new TuningTable(rows);
  }

  /** Splits at spaces, other than those in a range such as "2 - 8" or a size such as "4 KiB". */
  private static String[] fields(String line) {
    return line.replaceAll("\\s+", " ")
        .replaceAll("(?<=[0-9]) - (?=[0-9])", "-")
        .replaceAll("(?i)(?<=[0-9]) (?=(?:b|[kmg](?:i?b)?) )", "")
        .split(" ", -1);
  }

  private static Row row(String[] fields) {
    if (fields.length != 4) {
      throw new IllegalArgumentException(
          "a row has 4 fields (collective, ranks, max-bytes, algorithm), not " + fields.length);
    }
    Collective collective = AlgorithmNames.collective(fields[0]);
    long minRanks = 1;
    long maxRanks = Long.MAX_VALUE;
    if (!fields[1].equals(ANY)) {
      String rule = "ranks takes a count such as 4, a rising range such as 2-8, or *, not ";
      String[] ends = fields[1].split("-", 2);
      minRanks = number(ends[0]);
      maxRanks = number(ends[ends.length - 1]);
      if (minRanks < 1 || maxRanks < minRanks) {
        throw new IllegalArgumentException(rule + AlgorithmNames.quote(fields[1]));
      }
    }
    long maxBytes = fields[2].equals(ANY) ? Long.MAX_VALUE : size(fields[2]);
    if (maxBytes < 0) {
      throw new IllegalArgumentException(
          "max-bytes takes a size such as 4096 or 4KiB, or *, not "
              + AlgorithmNames.quote(fields[2]));
    }
    return new Row(collective, minRanks, maxRanks, maxBytes, algorithm(collective, fields[3]));
  }

  /** Returns the number, or -1 if the text is not one. */
  private static long number(String text) {
    return text.matches("[0-9]{1,18}") ? Long.parseLong(text) : -1;
  }

  /** Returns the bytes, or -1. A decimal point needs a unit, since 4.096 may mean 4096. */
  private static long size(String text) {
    if (!text.matches("(?i)[0-9.]{1,18}[kmg](i?b)?")) {
      return number(text.replaceFirst("[bB]$", ""));
    }
    try {
      CclOptions options = CclOptions.builder().setting("size", text).build();
      return Settings.of(options, Map.of(), Map.of()).bytes("size", -1);
    } catch (IllegalArgumentException unreadable) {
      return -1;
    }
  }

  private static Algorithm algorithm(Collective collective, String name) {
    Algorithm named = AlgorithmNames.algorithm(name);
    if (named.runs(collective)) {
      return named;
    }
    StringJoiner known = new StringJoiner(", ");
    for (Algorithm algorithm : Algorithm.values()) {
      if (algorithm.runs(collective)) {
        known.add(algorithm.label());
      }
    }
    throw new IllegalArgumentException(
        collective.methodName() + " has no " + named.label() + " algorithm; use " + known);
  }

  /** Returns the algorithm of the first row that matches and suits the call, if any does. */
  @Nullable Algorithm choose(CallSpec call, int ranks, long blockBytes) {
    for (Row row : rows) {
      if (row.collective == call.collective()
          && ranks >= row.minRanks
          && ranks <= row.maxRanks
          && blockBytes <= row.maxBytes
          && row.algorithm.suits(call)) {
        return row.algorithm;
      }
    }
    return null;
  }

  /** Returns text that is equal for tables with equal rows, whatever their spelling. */
  String fingerprint() {
    if (rows.isEmpty()) {
      return "none";
    }
    StringJoiner text = new StringJoiner(" ");
    for (Row row : rows) {
      text.add(row.collective.name()).add(row.algorithm.name());
      text.add(row.minRanks + " " + row.maxRanks + " " + row.maxBytes);
    }
    UUID digest = UUID.nameUUIDFromBytes(text.toString().getBytes(StandardCharsets.UTF_8));
    return rows.size() + " rows with digest " + Long.toHexString(digest.getMostSignificantBits());
  }
}
