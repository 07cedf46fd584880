package io.ccl.cli.bench;

import io.ccl.cli.bench.Results.Figures;
import io.ccl.cli.bench.Results.Row;
import io.ccl.cli.bench.Results.Setup;
import io.ccl.cli.support.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Results as text: the columns of nccl-tests, in its order, and then ccl's own. */
final class Table {
  static final List<String> NAMES =
      List.of(
          "size",
          "count",
          "type",
          "redop",
          "root",
          "time",
          "algbw",
          "busbw",
          "#wrong",
          "time",
          "algbw",
          "busbw",
          "#wrong",
          "p50",
          "p99",
          "alloc",
          "algorithm");
  static final List<String> UNITS =
      List.of(
          "(B)",
          "(elements)",
          "",
          "",
          "",
          "(us)",
          "(GB/s)",
          "(GB/s)",
          "",
          "(us)",
          "(GB/s)",
          "(GB/s)",
          "",
          "(us)",
          "(us)",
          "(B/call)",
          "");
  private static final String LINE =
      "%11s %10s %8s %7s %4s %10s %6s %6s %6s %10s %6s %6s %6s %9s %9s %8s  %s";
  private static final String NONE = "N/A";

  private Table() {}

  static String title(Setup setup) {
    return Text.format(
        "%s on %d rank%s, %s backend over %s, %s memory",
        setup.operation(),
        setup.ranks(),
        setup.ranks() == 1 ? "" : "s",
        setup.backend(),
        setup.transport(),
        setup.memory());
  }

  static String machine(Setup setup) {
    return Text.format(
        "ccl %s, Java %s, %s, %d CPUs for rank 0",
        setup.ccl(), setup.java(), setup.system(), setup.processors());
  }

  static String header(Setup setup) {
    return String.join(
        "\n",
        "# " + title(setup),
        "# " + machine(setup),
        "#",
        Text.format("#%67s%30s", "out-of-place", "in-place"),
        "#" + line(NAMES).substring(1),
        "#" + line(UNITS).substring(1));
  }

  static String row(Row row) {
    return line(cells(row));
  }

  static String footer(Results results, boolean checked) {
    double bandwidth =
        results.rows().stream()
            .flatMap(row -> row.measured().stream())
            .mapToDouble(Figures::busbwGBps)
            .average()
            .orElse(0);
    long wrong = results.countWrong();
    String verdict = !checked ? "not checked" : wrong + (wrong == 0 ? " OK" : " FAILED");
    return Text.format(
        "# Out of bounds values : %s%n# Avg bus bandwidth    : %.3f", verdict, bandwidth);
  }

  static List<String> cells(Row row) {
    List<String> cells = new ArrayList<>();
    cells.add(Long.toString(row.bytes()));
    cells.add(Long.toString(row.count()));
    cells.add(row.type());
    cells.add(Objects.toString(row.op(), "none"));
    cells.add(Objects.toString(row.root(), "-1"));
    cells.addAll(cells(row.outOfPlace()));
    cells.addAll(cells(row.inPlace()));
    Figures main = row.main();
    cells.add(micros(main.p50Us()));
    cells.add(micros(main.p99Us()));
    cells.add(Text.format("%.0f", Math.ceil(main.allocatedBytesPerCall())));
    cells.add(main.algorithm());
    return cells;
  }

  private static List<String> cells(@Nullable Figures figures) {
    if (figures == null) {
      return List.of(NONE, NONE, NONE, NONE);
    }
    return List.of(
        micros(figures.timeUs()),
        Text.format("%.2f", figures.algbwGBps()),
        Text.format("%.2f", figures.busbwGBps()),
        Objects.toString(figures.wrong(), NONE));
  }

  static String micros(@Nullable Double micros) {
    return micros == null ? NONE : Text.format(micros < 10 ? "%.3f" : "%.1f", micros);
  }

  private static String line(List<String> cells) {
    return Text.format(LINE, cells.toArray()).stripTrailing();
  }
}
