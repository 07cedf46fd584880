package io.ccl.cli.probe;

import io.ccl.cli.support.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** What was measured between every two hosts. */
final class LinkMatrix {
  /** A link is slow if it is this many times worse than the median. */
  static final double SLOW = 2;

  /** One pair of hosts, with the bandwidth of its slower direction. */
  record Link(String one, String other, double micros, double gigabits) {}

  final List<String> hosts;
  final List<Link> links = new ArrayList<>();
  final double medianMicros;
  final double medianGigabits;
  private final double[] micros;
  private final double[] gigabits;

  /** Takes square matrices, row by row, in which the row's host sends. */
  LinkMatrix(List<String> hosts, double[] micros, double[] gigabits) {
    this.hosts = hosts;
    this.micros = micros;
    this.gigabits = gigabits;
    for (int one = 0; one < hosts.size(); one++) {
      for (int other = one + 1; other < hosts.size(); other++) {
        links.add(
            new Link(
                hosts.get(one),
                hosts.get(other),
                micros(one, other),
                Math.min(gigabits(one, other), gigabits(other, one))));
      }
    }
    medianMicros = median(Link::micros, links.size() - 1);
    medianGigabits = median(Link::gigabits, links.size());
  }

  double micros(int one, int other) {
    return Math.max(micros[one * hosts.size() + other], micros[other * hosts.size() + one]);
  }

  double gigabits(int from, int to) {
    return gigabits[from * hosts.size() + to];
  }

  /** Returns how many times worse than the median a link's latency or bandwidth is. */
  double slowdown(Link link) {
    return Math.max(link.micros / medianMicros, medianGigabits / link.gigabits);
  }

  /** Returns the text of a link table. */
  String table() {
    StringBuilder text =
        new StringBuilder("ccl-links 1\n# host  host  latency in microseconds  Gbit/s\n");
    for (Link link : links) {
      text.append(
          Text.format(
              "%s  %s  %.2f  %.4f\n",
              link.one, link.other, Math.max(link.micros, 0.01), Math.max(link.gigabits, 0.0001)));
    }
    return text.toString();
  }

  /** Of two middle values, the caller's {@code twiceIndex} picks the better. */
  private double median(ToDoubleFunction<Link> figure, int twiceIndex) {
    return links.stream().mapToDouble(figure).sorted().toArray()[twiceIndex / 2];
  }
}
