package io.ccl.cli.bench;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.ccl.cli.bench.Plot.Point;
import io.ccl.cli.bench.Plot.Series;
import io.ccl.cli.bench.Results.Figures;
import io.ccl.cli.bench.Results.Row;
import io.ccl.cli.support.Text;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Results as one page that needs no script and no other file. */
final class HtmlReport {
  private static final String PAGE =
      """
      <!doctype html>
      <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>ccl bench: %1$s</title>
      <style>
      %2$s</style>
      <h1>%1$s</h1>
      <p>%3$s. %4$s</p>
      %5$s<p class="note">A time is the median over %6$d batches of %8$s mean time
      per call, %7$s. p50 and p99 are of single calls, in place where that was measured. Bus
      bandwidth is as nccl-tests defines it.</p>
      </html>
      """;

  private HtmlReport() {}

  static String of(Results results) {
    StringBuilder sections = new StringBuilder();
    results.rows().stream()
        .collect(groupingBy(HtmlReport::heading, LinkedHashMap::new, toList()))
        .forEach((heading, rows) -> sections.append(section(heading, rows)));
    return Text.format(
        PAGE,
        Text.html(Table.title(results.setup())),
        Text.resource(HtmlReport.class, "report.css"),
        Text.html(Table.machine(results.setup())),
        verdict(results),
        sections,
        results.setup().batches(),
        results.setup().changingInputs() ? "with the change of its input" : "on constant inputs",
        results.setup().average().whose);
  }

  private static String verdict(Results results) {
    if (results.rows().getFirst().main().wrong() == null) {
      return "Results were not checked.";
    }
    long wrong = results.countWrong();
    return wrong == 0
        ? "All results were right."
        : "<strong>" + wrong + " elements were wrong.</strong>";
  }

  private static String heading(Row row) {
    return row.count() == 0 && row.type().equals("none")
        ? "No data"
        : row.type()
            + (row.op() == null ? "" : " " + row.op())
            + (row.root() == null ? "" : ", root " + row.root());
  }

  private static String section(String heading, List<Row> rows) {
    List<Series> latency = placements(rows, Figures::timeUs);
    latency.add(series("p50", "p50", rows, Row::main, Figures::p50Us));
    latency.add(series("p99", "p99", rows, Row::main, Figures::p99Us));
    return "<h2>"
        + Text.html(heading)
        + "</h2>\n<div class=\"plots\">"
        + Plot.figure("Latency", "µs", true, latency)
        + Plot.figure("Bus bandwidth", "GB/s", false, placements(rows, Figures::busbwGBps))
        + "</div>\n<div class=\"table\"><table><thead><tr><th colspan=\"5\"></th>"
        + "<th colspan=\"4\">out of place</th><th colspan=\"4\">in place</th></tr>"
        + tableRow("th", Table.NAMES)
        + tableRow("th", Table.UNITS)
        + "</thead><tbody>\n"
        + rows.stream().map(row -> tableRow("td", Table.cells(row))).collect(joining())
        + "</tbody></table></div>\n";
  }

  private static List<Series> placements(List<Row> rows, Function<Figures, @Nullable Double> y) {
    List<Series> series = new ArrayList<>();
    series.add(series("out of place", "out", rows, Row::outOfPlace, y));
    series.add(series("in place", "in", rows, Row::inPlace, y));
    return series;
  }

  private static Series series(
      String name,
      String style,
      List<Row> rows,
      Function<Row, @Nullable Figures> placement,
      Function<Figures, @Nullable Double> y) {
    List<Point> points = new ArrayList<>();
    for (Row row : rows) {
      Figures figures = placement.apply(row);
      Double value = figures == null ? null : y.apply(figures);
      if (value != null && row.bytes() > 0) {
        points.add(new Point(row.bytes(), value));
      }
    }
    return new Series(name, style, points);
  }

  private static String tableRow(String tag, List<String> cells) {
    return cells.stream()
        .map(cell -> "<" + tag + ">" + Text.html(cell) + "</" + tag + ">")
        .collect(joining("", "<tr>", "</tr>\n"));
  }
}
