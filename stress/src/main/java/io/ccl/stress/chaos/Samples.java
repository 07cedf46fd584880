package io.ccl.stress.chaos;

import io.ccl.stress.rank.Event.Kind;
import java.util.Arrays;
import java.util.List;

/** A rank's reports of what it holds, and the check that none of that grows. */
final class Samples {
  static final int COUNT = 10;

  /** Before this sample, the plan caches may still be filling if the ranks rest a lot. */
  private static final int WARM_SAMPLE = 5;

  /** A heap of fixed size that is touched at once leaves only native memory to move the RSS. */
  static final List<String> JVM_FLAGS =
      List.of(
          "-XX:TieredStopAtLevel=1",
          "-Xms96m",
          "-Xmx96m",
          "-XX:+AlwaysPreTouch",
          "-XX:MarkSweepDeadRatio=0");

  /** A column of a rank's sample, and how much it may rise once the job is warm. */
  private record Column(String title, long allowance) {}

  private static final List<Column> COLUMNS =
      List.of(
          new Column("seconds", Long.MAX_VALUE),
          new Column("calls", Long.MAX_VALUE),
          new Column("live heap KiB", 512),
          new Column("resident KiB", 8192),
          new Column("threads", 2),
          new Column("descriptors", 4),
          new Column("shared maps", 4));

  private Samples() {}

  static List<List<Long>> of(Worker worker) {
    return worker.all(Kind.SAMPLE).stream()
        .map(report -> Arrays.stream(report.event().text().split(" ")).map(Long::valueOf).toList())
        .toList();
  }

  static void print(int rank, List<List<Long>> samples) {
    System.out.println("rank " + rank);
    COLUMNS.forEach(column -> System.out.printf("%15s", column.title));
    System.out.println();
    for (List<Long> sample : samples) {
      sample.forEach(value -> System.out.printf("%15d", value));
      System.out.println();
    }
  }

  static void checkFlat(List<List<Long>> samples) {
    for (int i = 0; i < COLUMNS.size(); i++) {
      long growth = lowerOfTwo(samples, COUNT - 2, i) - lowerOfTwo(samples, WARM_SAMPLE, i);
      Column column = COLUMNS.get(i);
      Finding.require(growth <= column.allowance, "growth: " + column.title + " rose by " + growth);
    }
  }

  /** Takes the lower of two samples in a row, since a closed child's Aeron logs linger a while. */
  private static long lowerOfTwo(List<List<Long>> samples, int first, int column) {
    return Math.min(samples.get(first).get(column), samples.get(first + 1).get(column));
  }
}
