package io.ccl.algorithms;

import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;

/**
 * Times real schedules on a modelled cluster, in microseconds. Each host has one full-duplex link,
 * which carries a message at a time; the switch never blocks, and receivers buffer without limit. A
 * rank pays an overhead for each message, and for each byte that it receives or processes.
 */
final class CostModel {
  private static final double NETWORK_OVERHEAD = 2;
  private static final double MEMORY_LATENCY = 0.2;
  private static final double MEMORY_OVERHEAD = 0.1;
  private static final double MEMORY_BYTES_PER_MICRO = 10_000;

  private final class Rank {
    final int id;
    final int host;
    final Round[] rounds;
    final Map<Integer, Queue<Double>> arrivals = new HashMap<>();
    double clock;
    double sendsLeft;
    int roundsDone;
    int step;
    int awaited = -1;

    Rank(int id, int host, Schedule schedule) {
      this.id = id;
      this.host = host;
      this.rounds = schedule.rounds();
    }

    /** Takes one step, and returns false if that needs a message that has not been sent. */
    boolean act() {
      Round round = rounds[roundsDone % rounds.length];
      int sends = round.sends().length;
      if (step < sends) {
        send(round.sends()[step]);
        return true;
      }
      if (step < sends + round.receives().length) {
        return receive(round.receives()[step - sends]);
      }
      clock = Math.max(clock, sendsLeft);
      for (Step local : round.locals()) {
        clock += bytes(local) * Math.max(1, local.operands()) / MEMORY_BYTES_PER_MICRO;
      }
      step = 0;
      roundsDone++;
      return true;
    }

    private boolean sharesMemory(Rank peer) {
      return peer.host == host && topology.memory();
    }

    private void send(Step send) {
      Rank peer = ranks[send.peer()];
      double arrival;
      if (sharesMemory(peer)) {
        clock += MEMORY_OVERHEAD;
        arrival = clock + MEMORY_LATENCY;
      } else if (outFree[host] > clock + NETWORK_OVERHEAD + 1e-6) {
        clock = outFree[host] - NETWORK_OVERHEAD;
        return;
      } else {
        Links.Link link = topology.links().between(id, peer.id);
        double wire = bytes(send) / link.bytesPerMicro();
        double latency = Math.max(0, link.latencyMicros() - 2 * NETWORK_OVERHEAD);
        clock += NETWORK_OVERHEAD;
        sendsLeft = clock + wire;
        outFree[host] = sendsLeft;
        arrival = Math.max(clock + latency, inFree[peer.host]) + wire;
        inFree[peer.host] = arrival;
      }
      step++;
      peer.arrivals.computeIfAbsent(id, _ -> new ArrayDeque<>(2)).add(arrival);
      if (peer.awaited == id) {
        peer.awaited = -1;
        ready.add(peer);
      }
    }

    private boolean receive(Step receive) {
      Queue<Double> queue = arrivals.get(receive.peer());
      if (queue == null || queue.isEmpty()) {
        awaited = receive.peer();
        return false;
      }
      // Bytes from the network are worked on while the rest of them are still arriving.
      double work = bytes(receive) / MEMORY_BYTES_PER_MICRO;
      clock =
          sharesMemory(ranks[receive.peer()])
              ? Math.max(clock, queue.remove()) + work + MEMORY_OVERHEAD
              : Math.max(clock + work, queue.remove()) + NETWORK_OVERHEAD;
      step++;
      return true;
    }
  }

  private final Topology topology;
  private final Rank[] ranks;
  private final double[] outFree;
  private final double[] inFree;
  private final int elementBytes;
  private final Queue<Rank> ready =
      new PriorityQueue<>(
          Comparator.<Rank>comparingDouble(r -> r.clock).thenComparingInt(r -> r.id));

  private CostModel(Schedule[] schedules, Topology topology, int elementBytes) {
    this.topology = topology;
    this.elementBytes = elementBytes;
    this.outFree = new double[Collections.max(topology.hosts()) + 1];
    this.inFree = new double[Collections.max(topology.hosts()) + 1];
    this.ranks = new Rank[schedules.length];
    Arrays.setAll(ranks, r -> new Rank(r, topology.hosts().get(r), schedules[r]));
  }

  /** Returns when the last rank is done. Beyond two tiles, each takes as long as the second. */
  static double time(Schedule[] schedules, double tiles, Topology topology, int elementBytes) {
    double one = new CostModel(schedules, topology, elementBytes).run(1);
    return tiles <= 1
        ? one
        : one + (tiles - 1) * (new CostModel(schedules, topology, elementBytes).run(2) - one);
  }

  private double run(int tiles) {
    ready.addAll(List.of(ranks));
    while (!ready.isEmpty()) {
      Rank rank = ready.remove();
      if (rank.roundsDone < tiles * rank.rounds.length && rank.act()) {
        ready.add(rank);
      }
    }
    if (Arrays.stream(ranks).anyMatch(rank -> rank.awaited >= 0)) {
      throw new IllegalStateException("a rank waits for a message that nobody sends");
    }
    return Arrays.stream(ranks).mapToDouble(rank -> rank.clock).max().orElseThrow();
  }

  private double bytes(Step step) {
    return (double) step.count() * elementBytes;
  }
}
