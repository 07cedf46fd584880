package io.ccl.algorithms;

import java.util.List;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Ways to spread ranks over hosts. */
final class Layouts {
  private Layouts() {}

  static Topology oneHost(int n) {
    return of(n, rank -> 0);
  }

  static Topology hostsOf(int ranksPerHost, int n) {
    return of(n, rank -> rank / ranksPerHost);
  }

  /** Returns one host, a rank per host, even hosts, interleaved hosts and unequal, random ones. */
  static List<Topology> all(int n, Random random) {
    int hosts = 1 + random.nextInt(n);
    return List.of(
        oneHost(n),
        hostsOf(1, n),
        hostsOf(2, n),
        of(n, rank -> 7 - rank % 3),
        of(n, rank -> random.nextInt(hosts)));
  }

  private static Topology of(int n, IntUnaryOperator host) {
    return new Topology(IntStream.range(0, n).map(host).boxed().toList(), true, true, false);
  }
}
