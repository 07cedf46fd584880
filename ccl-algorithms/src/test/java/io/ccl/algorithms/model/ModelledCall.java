package io.ccl.algorithms.model;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.Planner;
import io.ccl.algorithms.Selection;
import io.ccl.algorithms.Shape;
import io.ccl.algorithms.Topology;
import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.IntStream;

/**
 * A float32 collective, with SUM if it reduces, with {@code bytes} in a block, on hosts with equal
 * numbers of ranks.
 */
record ModelledCall(Collective collective, int ranks, int ranksPerHost, long bytes) {
  /** Schedules with more steps than this on all ranks together would take gigabytes. */
  private static final long MAX_STEPS = 3_000_000;

  private static final int ELEMENT_BYTES = 4;

  /** The most that any rank needs for one tile. */
  record Footprint(String algorithm, int rounds, int peers, long scratchBytes) {}

  Plan plan(Topology topology, int rank, String algorithm) {
    boolean reduces = collective.name().contains("REDUCE") || collective.name().contains("SCAN");
    ReduceOp op = reduces ? ReduceOp.SUM : null;
    return new Planner(rank, topology, Selection.of(algorithm, false, ""))
        .plan(new Shape(collective, DataType.FLOAT32, op, count(), List.of(), 0, false));
  }

  private long count() {
    return collective == Collective.BARRIER ? 0 : bytes / ELEMENT_BYTES;
  }

  Topology topology() {
    List<Integer> hosts = IntStream.range(0, ranks).map(r -> r / ranksPerHost).boxed().toList();
    return new Topology(hosts, true, true, false);
  }

  /** Returns the name of the algorithm that the built-in table chooses. */
  String choice() {
    return plan(topology(), 0, "").algorithm();
  }

  /** Returns the modelled microseconds, unless the schedules are too large to hold. */
  OptionalDouble time(String algorithm) {
    Topology topology = topology();
    Plan sample = plan(topology, ranks - 1, algorithm);
    if (steps(sample.schedules()[0]) * ranks > MAX_STEPS) {
      return OptionalDouble.empty();
    }
    Schedule[] schedules = new Schedule[ranks];
    Arrays.setAll(schedules, rank -> plan(topology, rank, algorithm).schedules()[0]);
    double tiles = (double) count() / sample.tileCount();
    return OptionalDouble.of(Model.time(schedules, tiles, topology.hosts(), ELEMENT_BYTES));
  }

  /** Returns the time of each algorithm that could be modelled. */
  Map<String, Double> times() {
    Map<String, Double> times = new LinkedHashMap<>();
    for (Algorithm algorithm : Algorithm.values()) {
      if (algorithm.runs(collective)) {
        time(algorithm.label()).ifPresent(time -> times.put(algorithm.label(), time));
      }
    }
    return times;
  }

  /** Samples the first, second, middle and last ranks, which between them have every role. */
  Footprint footprint() {
    Topology topology = topology();
    Footprint most = new Footprint(choice(), 0, 0, 0);
    for (int rank : new int[] {0, 1, ranks / 2, ranks - 1}) {
      Schedule schedule = plan(topology, rank, "").schedules()[0];
      BitSet peers = new BitSet();
      for (Round round : schedule.rounds()) {
        Arrays.stream(round.sends()).mapToInt(Step::peer).forEach(peers::set);
        Arrays.stream(round.receives()).mapToInt(Step::peer).forEach(peers::set);
      }
      most =
          new Footprint(
              most.algorithm,
              Math.max(most.rounds, schedule.rounds().length),
              Math.max(most.peers, peers.cardinality()),
              Math.max(most.scratchBytes, schedule.scratchCount() * ELEMENT_BYTES));
    }
    return most;
  }

  private static long steps(Schedule schedule) {
    return Arrays.stream(schedule.rounds())
        .mapToLong(r -> (long) r.sends().length + r.receives().length + r.locals().length)
        .sum();
  }
}
