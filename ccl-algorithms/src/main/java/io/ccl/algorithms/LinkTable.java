package io.ccl.algorithms;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.DoubleStream;

/** The latency and bandwidth between pairs of hosts, as {@code ccl probe} measured them. */
public final class LinkTable {
  /** The most bytes in a table's file, which is enough for about 900 hosts. */
  public static final int MAX_BYTES = 32 << 20;

  private static final TableFormat FORMAT =
      new TableFormat("ccl-links", "1", "the link table (CCL_LINKS_FILE)", "ccl probe", MAX_BYTES);
  private static final double BYTES_PER_MICRO_PER_GBIT = 125;

  /** By the two hosts' names, in alphabetical order with a space between. */
  private final Map<String, Links.Link> rows = new TreeMap<>();

  private LinkTable() {}

  /**
   * Reads a table's text.
   *
   * @throws IllegalArgumentException if it is malformed or has no rows
   */
  public static LinkTable parse(String text) {
    LinkTable table = new LinkTable();
    FORMAT.read(text, line -> table.add(line.toLowerCase(Locale.ROOT).split("\\s+", -1)));
    if (table.rows.isEmpty()) {
      throw new IllegalArgumentException("the link table has no rows; `ccl probe` writes one");
    }
    return table;
  }

  /** Returns the links of a communicator. A pair that has no row gets the table's medians. */
  public Links between(List<Integer> hostOfRank, List<String> nameOfRank) {
    Links.Link usual =
        new Links.Link(
            median(rows.values().stream().mapToDouble(Links.Link::latencyMicros)),
            median(rows.values().stream().mapToDouble(Links.Link::bytesPerMicro)));
    return Links.measured(
        hostOfRank,
        usual,
        (one, other) -> rows.get(key(nameOfRank.get(one), nameOfRank.get(other))));
  }

  /** Returns text that is equal for tables with equal rows, whatever their spelling and order. */
  public String fingerprint() {
    UUID digest = UUID.nameUUIDFromBytes(rows.toString().getBytes(StandardCharsets.UTF_8));
    return rows.size() + " rows with digest " + Long.toHexString(digest.getMostSignificantBits());
  }

  private void add(String[] fields) {
    if (fields.length != 4) {
      throw new IllegalArgumentException(
          "a row has 4 fields (host, host, microseconds, Gbit/s), not " + fields.length);
    }
    Links.Link link =
        new Links.Link(
            positive(fields[2], "the latency"),
            positive(fields[3], "the bandwidth") * BYTES_PER_MICRO_PER_GBIT);
    if (rows.put(key(fields[0], fields[1]), link) != null) {
      throw new IllegalArgumentException(
          "an earlier row is also for "
              + AlgorithmNames.quote(key(fields[0], fields[1]))
              + "; a row holds for both directions");
    }
  }

  private static double positive(String text, String what) {
    double value = text.matches("[0-9]{0,9}\\.?[0-9]{1,9}") ? Double.parseDouble(text) : 0;
    if (value <= 0) {
      throw new IllegalArgumentException(
          what
              + " takes a positive number such as 12.5, with no unit, not "
              + AlgorithmNames.quote(text));
    }
    return value;
  }

  private static String key(String one, String other) {
    return one.compareTo(other) < 0 ? one + " " + other : other + " " + one;
  }

  private static double median(DoubleStream values) {
    double[] sorted = values.sorted().toArray();
    return sorted[sorted.length / 2];
  }
}
