package io.ccl.algorithms.model;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.Planner;
import io.ccl.algorithms.Selection;
import io.ccl.algorithms.Shape;
import io.ccl.algorithms.Topology;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.IntStream;

/**
 * A float32 collective, with SUM if it reduces, with {@code bytes} in a block, on hosts with equal
 * numbers of ranks.
 */
record ModelledCall(Collective collective, int ranks, int ranksPerHost, long bytes) {
  private static final int ELEMENT_BYTES = 4;

  /** The most that any rank needs for one tile. */
  record Footprint(String algorithm, int rounds, int peers, long scratchBytes) {}

  Plan plan(Topology topology, int rank, String algorithm) {
    return new Planner(rank, topology, Selection.of(algorithm, false, "")).plan(shape());
  }

  private Shape shape() {
    boolean reduces = collective.name().contains("REDUCE") || collective.name().contains("SCAN");
    return new Shape(
        collective, DataType.FLOAT32, reduces ? ReduceOp.SUM : null, count(), List.of(), 0, false);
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
    Double time = times().get(algorithm.isEmpty() ? choice() : algorithm);
    return time == null ? OptionalDouble.empty() : OptionalDouble.of(time);
  }

  /** Returns the time of each algorithm that could be modelled. */
  Map<String, Double> times() {
    return new Planner(0, topology(), Selection.of("", false, "")).explain(shape()).micros();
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
}
