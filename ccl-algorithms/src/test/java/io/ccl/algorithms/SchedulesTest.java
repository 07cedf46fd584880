package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.SimulatedRank.View;
import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.spi.Collective;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Proves every algorithm of every collective in the simulator. */
class SchedulesTest {
  private static final int MAX_RANKS = 33;
  private static final Set<Collective> ROOTED =
      EnumSet.of(Collective.BROADCAST, Collective.REDUCE, Collective.GATHER, Collective.SCATTER);
  private static final Set<Collective> UNEVEN =
      EnumSet.of(
          Collective.ALL_GATHER, Collective.REDUCE_SCATTER, Collective.GATHER, Collective.SCATTER);
  private static final Set<Collective> SCANS =
      EnumSet.of(Collective.SCAN, Collective.EXCLUSIVE_SCAN);

  private record Arithmetic(DataType<?> type, ReduceOp op, boolean reproducible) {}

  private final Random random = new Random(20260101);

  static Stream<Arguments> algorithms() {
    return Arrays.stream(Collective.values())
        .flatMap(
            collective ->
                Arrays.stream(Algorithm.values())
                    .filter(algorithm -> algorithm.runs(collective))
                    .map(algorithm -> Arguments.of(collective, algorithm.label())));
  }

  static boolean reduces(Collective collective) {
    return collective.name().contains("REDUCE") || SCANS.contains(collective);
  }

  /** Rooted collectives take a random layout and in-place choice for each root; others try all. */
  @ParameterizedTest
  @MethodSource("algorithms")
  void isRightInEveryWorldAndForEveryRoot(Collective collective, String algorithm) {
    for (int n = 1; n <= MAX_RANKS; n++) {
      List<Topology> layouts = Layouts.all(n, random);
      int variants = layouts.size() * 3;
      boolean rooted = ROOTED.contains(collective);
      for (int i = 0; i < (rooted ? Math.max(n, variants) : variants); i++) {
        long inPlace = i % 3 == 0 ? 0 : i % 3 == 1 ? -1 : random.nextLong();
        Topology topology = layouts.get(i % layouts.size());
        ReduceOp op = SCANS.contains(collective) || i % 2 == 0 ? ReduceOp.SUM : ReduceOp.AVG;
        Arithmetic arithmetic = new Arithmetic(DataType.FLOAT32, op, false);
        Plan plan = check(draw(collective, algorithm, topology, arithmetic, i % n, inPlace));
        assertEquals(n == 1 ? "local" : algorithm, plan.algorithm());
      }
    }
  }

  @ParameterizedTest
  @MethodSource("reductions")
  void keepsOrderAndRoundsOnceWhateverIsForced(Collective collective, String algorithm) {
    ReduceOp finishing = SCANS.contains(collective) ? ReduceOp.PRODUCT : ReduceOp.AVG;
    List<Arithmetic> strict =
        List.of(
            new Arithmetic(DataType.FLOAT32, finishing, true),
            new Arithmetic(DataType.INT64, ReduceOp.ofIntegers("minus", (a, b) -> a - b), false),
            new Arithmetic(DataType.BFLOAT16, ReduceOp.SUM, false),
            new Arithmetic(DataType.FLOAT16, finishing, true));
    for (int n = 1; n <= MAX_RANKS; n++) {
      for (Arithmetic arithmetic : strict) {
        for (int i = 0; i < (n <= 9 ? n + 3 : 1); i++) {
          Topology topology = Layouts.all(n, random).get(random.nextInt(5));
          int root = random.nextInt(n);
          check(draw(collective, algorithm, topology, arithmetic, root, random.nextLong()));
        }
      }
    }
  }

  static Stream<Arguments> reductions() {
    return algorithms().filter(arguments -> reduces((Collective) arguments.get()[0]));
  }

  /**
   * Long enough for aligned shards, pipelines with chunks, and several ranks of a host on the
   * network.
   */
  @ParameterizedTest
  @MethodSource("algorithms")
  void isRightForLongMessages(Collective collective, String algorithm) {
    boolean blocks = UNEVEN.contains(collective) || collective == Collective.ALL_TO_ALL;
    List<Topology> layouts = new ArrayList<>(List.of(Layouts.hostsOf(1, 3)));
    if (algorithm.equals("hierarchical")) {
      layouts.addAll(Layouts.all(7, random));
      layouts.addAll(List.of(Layouts.hostsOf(2, 8), Layouts.hostsOf(2, blocks ? 4 : 26)));
    }
    for (Topology topology : layouts) {
      check(
          new Scenario(
              collective,
              algorithm,
              false,
              topology,
              DataType.FLOAT64,
              reduces(collective) ? ReduceOp.SUM : null,
              blocks ? 1_100 : algorithm.equals("pipeline") ? 41_003 : 4_201,
              List.of(),
              1,
              random.nextLong(),
              blocks ? 1_000 : 25_000));
    }
  }

  @ParameterizedTest
  @EnumSource
  void theBuiltInTableChoosesSoundly(Collective collective) {
    for (int n = 1; n <= MAX_RANKS; n++) {
      for (Topology topology : Layouts.all(n, random)) {
        DataType<?> type = random.nextBoolean() ? DataType.FLOAT32 : DataType.BFLOAT16;
        Arithmetic arithmetic = new Arithmetic(type, ReduceOp.SUM, random.nextBoolean());
        check(draw(collective, "", topology, arithmetic, random.nextInt(n), random.nextLong()));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "direct", "pairwise", "log-step"})
  void exchangesAnyCounts(String algorithm) {
    for (int n = 1; n <= MAX_RANKS; n++) {
      long[][] counts = new long[n][n];
      int silent = random.nextInt(n + 1);
      for (int from = 0; from < n; from++) {
        int most = from == silent ? 1 : 1 + random.nextInt(12);
        Arrays.setAll(counts[from], to -> random.nextInt(most));
      }
      SimulatedRank[] ranks = new SimulatedRank[n];
      for (int rank = 0; rank < n; rank++) {
        int to = rank;
        long[] receives = Arrays.stream(counts).mapToLong(row -> row[to]).toArray();
        Plan plan =
            new Planner(rank, Layouts.oneHost(n), Selection.of(algorithm, false, ""), 3)
                .planExchange(DataType.INT8, counts[rank], new long[0], receives, new long[0]);
        View input = Simulator.filled(Simulator.buffer(Arrays.stream(counts[rank]).sum()), rank);
        View output = Simulator.buffer(Arrays.stream(receives).sum());
        ranks[rank] = new SimulatedRank(rank, n, plan, input, output, false, false);
      }
      Simulator.run(ranks);
      for (int to = 0; to < n; to++) {
        List<Term> expected = new ArrayList<>();
        for (int from = 0; from < n; from++) {
          long offset = Arrays.stream(counts[from], 0, to).sum();
          for (int i = 0; i < counts[from][to]; i++) {
            expected.add(Term.input(from, offset + i));
          }
        }
        assertArrayEquals(expected.toArray(), ranks[to].output.read());
      }
    }
  }

  private Scenario draw(
      Collective collective,
      String algorithm,
      Topology topology,
      Arithmetic arithmetic,
      int root,
      long inPlace) {
    int n = topology.size();
    boolean blocks = UNEVEN.contains(collective) || collective == Collective.ALL_TO_ALL;
    long[] sizes = blocks ? new long[] {1, 2, 5} : new long[] {1, n - 1, n + 1, 2L * n + 3};
    long count = Math.max(1, sizes[random.nextInt(sizes.length)]);
    List<Long> counts = new ArrayList<>();
    if (UNEVEN.contains(collective) && random.nextBoolean()) {
      random.longs(n, 0, 7).forEach(counts::add);
      counts.set(random.nextInt(n), 1 + random.nextLong(9));
    }
    return new Scenario(
        collective,
        algorithm,
        arithmetic.reproducible,
        topology,
        arithmetic.type,
        reduces(collective) ? arithmetic.op : null,
        count,
        counts,
        ROOTED.contains(collective) ? root : 0,
        inPlace,
        random.nextBoolean() ? Long.MAX_VALUE : Math.max(2, count * 2 / 5));
  }

  private Plan check(Scenario scenario) {
    Plan[] plans = scenario.plans();
    Simulator.check(scenario, plans, random.nextBoolean());
    int rank = random.nextInt(plans.length);
    assertEquals(
        transfers(plans[rank]),
        transfers(scenario.plan(rank, !scenario.isInPlace(rank))),
        () -> "transfers depend on inPlace in " + scenario);
    return plans[0];
  }

  private static List<List<Long>> transfers(Plan plan) {
    List<List<Long>> transfers = new ArrayList<>();
    for (Schedule schedule : plan.schedules()) {
      for (Round round : schedule.rounds()) {
        for (Step send : round.sends()) {
          transfers.add(List.of(1L, (long) send.peer(), send.count()));
        }
        for (Step receive : round.receives()) {
          transfers.add(List.of(-1L, (long) receive.peer(), receive.count()));
        }
      }
    }
    return transfers;
  }
}
