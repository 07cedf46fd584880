package io.ccl.cli.probe;

import io.ccl.cli.probe.LinkMatrix.Link;
import io.ccl.cli.support.Text;
import java.util.Comparator;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleBiFunction;

/** Shows links as a table and as heat maps, for a terminal or a browser. */
final class LinkReport {
  private static final int MOST_ROWS = 30;
  private static final String LEGEND = ". near the median   + 1.4x worse   # 2x   @ 4x or more";
  private static final String PAGE =
      """
      <!doctype html>
      <html lang="en">
      <meta charset="utf-8">
      <title>ccl probe</title>
      <style>
      body { font: 14px system-ui, sans-serif; margin: 2em; color: #111; background: #fff }
      table { border-collapse: collapse }
      td, th { border: 1px solid #ddd; padding: .3em .6em; text-align: right }
      </style>
      <h1>Links between %d hosts</h1>
      <p>%s The redder a cell, the worse it is than the median.</p>
      <h2>Gbit/s, from the row's host to the column's</h2>
      %s<h2>Latency, in microseconds</h2>
      %s</html>
      """;

  private LinkReport() {}

  static String text(LinkMatrix matrix) {
    int width = matrix.hosts.stream().mapToInt(String::length).reduce(4, Math::max);
    String names = "%-" + width + "s  %-" + width + "s";
    StringBuilder text =
        new StringBuilder(Text.format(names + "  latency us   Gbit/s\n", "host", "host"));
    List<Link> worstFirst =
        matrix.links.stream()
            .sorted(Comparator.comparingDouble(matrix::slowdown).reversed())
            .limit(MOST_ROWS)
            .toList();
    for (Link link : worstFirst) {
      text.append(
          Text.format(
              names + "  %10.1f %8.2f",
              Text.line(link.one()),
              Text.line(link.other()),
              link.micros(),
              link.gigabits()));
      text.append(
          matrix.slowdown(link) >= LinkMatrix.SLOW
              ? Text.format("  SLOW: %.1fx worse than the median\n", matrix.slowdown(link))
              : "\n");
    }
    if (matrix.links.size() > MOST_ROWS) {
      text.append("and ").append(matrix.links.size() - MOST_ROWS).append(" better links\n");
    }
    text.append("\nFrom the row's host to the column's, in the same order:   ")
        .append(LEGEND)
        .append('\n');
    for (int from = 0; from < matrix.hosts.size(); from++) {
      text.append(Text.format("%-" + width + "s ", Text.line(matrix.hosts.get(from))));
      for (int to = 0; to < matrix.hosts.size(); to++) {
        double slowdown =
            Math.max(
                matrix.micros(from, to) / matrix.medianMicros,
                matrix.medianGigabits / matrix.gigabits(from, to));
        text.append(' ')
            .append(
                from == to
                    ? '\\'
                    : slowdown < 1.4 ? '.' : slowdown < 2 ? '+' : slowdown < 4 ? '#' : '@');
      }
      text.append('\n');
    }
    return text.append('\n').append(summary(matrix)).append('\n').toString();
  }

  static String html(LinkMatrix matrix) {
    return Text.format(
        PAGE,
        matrix.hosts.size(),
        summary(matrix),
        heatMap(matrix, matrix::gigabits, value -> matrix.medianGigabits / value),
        heatMap(matrix, matrix::micros, value -> value / matrix.medianMicros));
  }

  private static String summary(LinkMatrix matrix) {
    long slow =
        matrix.links.stream().filter(link -> matrix.slowdown(link) >= LinkMatrix.SLOW).count();
    return Text.format(
        "The medians are %.1f us and %.2f Gbit/s. Slow links: %d of %d.",
        matrix.medianMicros, matrix.medianGigabits, slow, matrix.links.size());
  }

  private static String heatMap(
      LinkMatrix matrix,
      ToDoubleBiFunction<Integer, Integer> figure,
      DoubleUnaryOperator slowdown) {
    StringBuilder table = new StringBuilder("<table>\n<tr><th>");
    matrix.hosts.forEach(host -> table.append("<th>").append(Text.html(host)));
    for (int from = 0; from < matrix.hosts.size(); from++) {
      table.append("\n<tr><th>").append(Text.html(matrix.hosts.get(from)));
      for (int to = 0; to < matrix.hosts.size(); to++) {
        double value = figure.applyAsDouble(from, to);
        // From white at the median to full red at four times worse.
        double lightness =
            100 - 42 * Math.clamp(Math.log(slowdown.applyAsDouble(value)) / Math.log(4), 0, 1);
        table.append(
            from == to
                ? "<td>"
                : Text.format(
                    "<td style=\"background: hsl(5 90%% %.0f%%)\">%.2f", lightness, value));
      }
    }
    return table.append("\n</table>\n").toString();
  }
}
