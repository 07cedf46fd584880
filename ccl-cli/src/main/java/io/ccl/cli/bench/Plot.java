package io.ccl.cli.bench;

import io.ccl.cli.support.Text;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.Collectors;

/** An SVG line plot over sizes, which lie on a logarithmic axis. */
final class Plot {
  record Point(long bytes, double value) {}

  /** A line, whose colour and dashes are those of a CSS class. */
  record Series(String name, String style, List<Point> points) {}

  private static final int WIDTH = 560;
  private static final int HEIGHT = 340;
  private static final int LEFT = 64;
  private static final int RIGHT = WIDTH - 28;
  private static final int TOP = 12;
  private static final int BOTTOM = HEIGHT - 28;

  private final StringBuilder svg = new StringBuilder();
  private final boolean logarithmic;
  private final int firstPower;
  private final int lastPower;
  private final double low;
  private final double step;
  private final int steps;

  private Plot(List<Point> points, boolean logarithmic) {
    this.logarithmic = logarithmic;
    DoubleSummaryStatistics sizes = points.stream().mapToDouble(Plot::power).summaryStatistics();
    this.firstPower = (int) Math.floor(sizes.getMin());
    this.lastPower = Math.max(firstPower + 1, (int) Math.ceil(sizes.getMax()));
    DoubleSummaryStatistics values = points.stream().mapToDouble(this::level).summaryStatistics();
    this.low = logarithmic ? Math.floor(values.getMin()) : 0;
    this.step = logarithmic ? 1 : roundStep(values.getMax() / 6);
    this.steps = Math.max(1, (int) Math.ceil((values.getMax() - low) / step));
  }

  /** Returns a figure, or nothing if no series has a point. */
  static String figure(String title, String unit, boolean logarithmic, List<Series> all) {
    List<Series> series = all.stream().filter(line -> !line.points().isEmpty()).toList();
    if (series.isEmpty()) {
      return "";
    }
    Plot plot = new Plot(series.stream().flatMap(s -> s.points().stream()).toList(), logarithmic);
    plot.drawAxes();
    series.forEach(line -> plot.draw(line, unit));
    String legend =
        series.stream()
            .map(s -> "<span class=\"" + s.style() + "\">" + Text.html(s.name()) + "</span>")
            .collect(Collectors.joining());
    return Text.format(
        "<figure><figcaption>%1$s</figcaption>"
            + "<svg viewBox=\"0 0 %2$d %3$d\" role=\"img\" aria-label=\"%1$s\">%4$s</svg>"
            + "<p class=\"legend\">%5$s</p></figure>%n",
        Text.html(title + " (" + unit + ")"), WIDTH, HEIGHT, plot.svg, legend);
  }

  private void drawAxes() {
    for (int i = 0; i <= steps; i++) {
      double level = low + i * step;
      add("<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, y(level), RIGHT);
      add(
          "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>",
          LEFT - 8, y(level) + 4, number(logarithmic ? Math.pow(10, level) : level));
    }
    int stride = Math.ceilDiv(lastPower - firstPower, 8);
    for (int power = firstPower; power <= lastPower; power += stride) {
      add("<path class=\"grid\" d=\"M%.1f %dV%d\"/>", x(power), TOP, BOTTOM);
      add(
          "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>",
          x(power), BOTTOM + 18, Text.bytes(1L << power));
    }
  }

  private void draw(Series series, String unit) {
    add("<g class=\"%s\"><polyline points=\"", series.style());
    series.points().forEach(point -> add("%.1f,%.1f ", x(power(point)), y(level(point))));
    add("\"/>");
    for (Point point : series.points()) {
      String tip = series.name() + ", " + Text.bytes(point.bytes()) + ": " + number(point.value());
      add(
          "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\"><title>%s</title></circle>",
          x(power(point)), y(level(point)), Text.html(tip + " " + unit));
    }
    add("</g>");
  }

  private void add(String template, Object... values) {
    svg.append(Text.format(template, values));
  }

  private double x(double power) {
    return LEFT + (RIGHT - LEFT) * (power - firstPower) / (lastPower - firstPower);
  }

  private double y(double level) {
    return BOTTOM - (BOTTOM - TOP) * (level - low) / (step * steps);
  }

  private double level(Point point) {
    return logarithmic ? Math.log10(Math.max(1e-3, point.value())) : point.value();
  }

  private static double power(Point point) {
    long whole = Long.highestOneBit(point.bytes());
    return Long.numberOfTrailingZeros(whole)
        + Math.log((double) point.bytes() / whole) / Math.log(2);
  }

  /** Returns the least of 1, 2 and 5 times a power of ten that is at least this. */
  private static double roundStep(double least) {
    double decade = Math.pow(10, Math.floor(Math.log10(Math.max(least, 1e-6))));
    return decade * (least <= decade ? 1 : least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10);
  }

  private static String number(double value) {
    return new BigDecimal(value, new MathContext(3)).stripTrailingZeros().toPlainString();
  }
}
