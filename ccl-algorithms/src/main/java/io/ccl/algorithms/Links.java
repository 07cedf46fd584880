package io.ccl.algorithms;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the links between a communicator's hosts cost. Hosts are numbered by their lowest rank. */
public final class Links {
  /** What the cost model assumes if nothing was measured. */
  public static final Links ASSUMED = new Links(new Link(14, 3_000), new int[0], new Link[0][], 0);

  /** A ring is ordered for messages of this size. */
  private static final double RING_MESSAGE_BYTES = 1 << 20;

  /** A change of order must be this much better, so that noise does not reorder a uniform ring. */
  private static final double LEAST_GAIN = 1.5;

  /** The time for a short message from one program to the other, and the bandwidth. */
  public record Link(double latencyMicros, double bytesPerMicro) {}

  /** Finds the link between two ranks' hosts. */
  interface Lookup {
    @Nullable Link between(int oneRank, int otherRank);
  }

  private final Link usual;
  private final int[] hostOfRank;
  private final Link[][] byHosts;
  private final int measuredPairs;
  private final int[] ringOrder;

  private Links(Link usual, int[] hostOfRank, Link[][] byHosts, int measuredPairs) {
    this.usual = usual;
    this.hostOfRank = hostOfRank;
    this.byHosts = byHosts;
    this.measuredPairs = measuredPairs;
    this.ringOrder = shortRing();
  }

  static Links measured(List<Integer> hosts, Link usual, Lookup lookup) {
    Map<Integer, Integer> numbers = new HashMap<>();
    int[] hostOfRank = new int[hosts.size()];
    int[] firstRanks = new int[hosts.size()];
    for (int rank = 0; rank < hostOfRank.length; rank++) {
      if (numbers.putIfAbsent(hosts.get(rank), numbers.size()) == null) {
        firstRanks[numbers.size() - 1] = rank;
      }
      hostOfRank[rank] = numbers.getOrDefault(hosts.get(rank), 0);
    }
    Link[][] byHosts = new Link[numbers.size()][numbers.size()];
    int measured = 0;
    for (int one = 0; one < byHosts.length; one++) {
      for (int other = 0; other <= one; other++) {
        Link link = one == other ? null : lookup.between(firstRanks[one], firstRanks[other]);
        measured += link == null ? 0 : 1;
        byHosts[one][other] = link == null ? usual : link;
        byHosts[other][one] = byHosts[one][other];
      }
    }
    return new Links(usual, hostOfRank, byHosts, measured);
  }

  /** Returns whether any link between these hosts was measured. */
  public boolean isMeasured() {
    return measuredPairs > 0;
  }

  Link between(int oneRank, int otherRank) {
    return byHosts.length == 0 ? usual : byHosts[hostOfRank[oneRank]][hostOfRank[otherRank]];
  }

  /** Returns the hosts in an order whose ring avoids slow links, or nothing for the usual order. */
  int[] ringOrder() {
    return ringOrder;
  }

  /** Says what estimates rest on. */
  String describe() {
    long pairs = (long) byHosts.length * (byHosts.length - 1) / 2;
    return byHosts.length == 0
        ? "assumed links"
        : "links of which CCL_LINKS_FILE has " + measuredPairs + " of " + pairs;
  }

  /** Reverses stretches of the ring while that replaces two links by faster ones (2-opt). */
  private int[] shortRing() {
    int n = byHosts.length;
    int[] order = new int[n];
    for (int host = 0; host < n; host++) {
      order[host] = host;
    }
    for (boolean improved = true; improved; ) {
      improved = false;
      for (int i = 1; i < n; i++) {
        for (int j = i + 1; j < n; j++) {
          int after = order[(j + 1) % n];
          double now = weight(order[i - 1], order[i]) + weight(order[j], after);
          if (now > LEAST_GAIN * (weight(order[i - 1], order[j]) + weight(order[i], after))) {
            reverse(order, i, j);
            improved = true;
          }
        }
      }
    }
    return order;
  }

  /** A ring is as slow as its slowest link, so a high power of the time is summed. */
  private double weight(int one, int other) {
    Link link = byHosts[one][other];
    double micros = link.latencyMicros + RING_MESSAGE_BYTES / link.bytesPerMicro;
    return micros * micros * micros * micros;
  }

  private static void reverse(int[] order, int first, int last) {
    for (int i = first, j = last; i < j; i++, j--) {
      int host = order[i];
      order[i] = order[j];
      order[j] = host;
    }
  }
}
