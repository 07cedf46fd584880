package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What plans cost, at sizes that are too large to simulate. */
class PlannerTest {
  private static final long HUGE = (1L << 34) + 12_345;

  private static Plan plan(
      Collective collective, String algorithm, Topology topology, int rank, long count) {
    return plan(collective, algorithm, topology, rank, count, DataType.FLOAT32, false);
  }

  private static Plan plan(
      Collective collective,
      String algorithm,
      Topology topology,
      int rank,
      long count,
      DataType<?> type,
      boolean reproducible) {
    ReduceOp op = SchedulesTest.reduces(collective) ? ReduceOp.SUM : null;
    return new Planner(rank, topology, Selection.of(algorithm, reproducible, ""))
        .plan(new Shape(collective, type, op, count, List.of(), 0, true));
  }

  /** Sums the elements of the chosen steps over the whole plan. */
  private static long elements(Plan plan, Function<Round, Step[]> part, Predicate<Step> chosen) {
    long elements = 0;
    for (int i = 0; i < plan.repeats().length; i++) {
      for (Round round : plan.schedules()[i].rounds()) {
        long once = Arrays.stream(part.apply(round)).filter(chosen).mapToLong(Step::count).sum();
        elements += once * plan.repeats()[i];
      }
    }
    return elements;
  }

  @ParameterizedTest
  @MethodSource("io.ccl.algorithms.SchedulesTest#algorithms")
  void neitherScratchNorThePlanGrowsWithTheMessageOrTheWorld(
      Collective collective, String algorithm) {
    for (int n : new int[] {2, 3, 8, 33, 1000}) {
      for (int rank : new int[] {0, n / 3, n - 1}) {
        for (int mode = 0; mode < 3; mode++) {
          DataType<?> type = mode == 2 ? DataType.BFLOAT16 : DataType.FLOAT64;
          Topology topology = Layouts.hostsOf(n == 8 ? 8 : 2, n);
          Plan plan = plan(collective, algorithm, topology, rank, HUGE, type, mode == 1);
          assertTrue(plan.schedules().length <= 2);
          for (Schedule schedule : plan.schedules()) {
            long bytes = schedule.scratchCount() * type.byteSize();
            assertTrue(bytes <= DefaultTable.SCRATCH_BYTES * 9 / 8, n + " ranks take " + bytes);
          }
        }
      }
    }
  }

  @Test
  void unevenBlocksBeyondTheIntRangeAreCoveredExactly() {
    List<Long> counts = List.of(HUGE, 0L, 7L, 3 * HUGE);
    Plan plan =
        new Planner(1, Layouts.oneHost(4), Selection.of("direct", false, ""))
            .plan(new Shape(Collective.ALL_GATHER, DataType.INT8, null, 0, counts, 0, false));
    for (int rank = 0; rank < 4; rank++) {
      int peer = rank;
      assertEquals(counts.get(peer), elements(plan, Round::receives, step -> step.peer() == peer));
    }
    assertTrue(plan.schedules().length <= 6);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void twoRanksAllReduceWithNoScratchOrLocalStep(int rank) {
    for (String algorithm : List.of("one-shot", "direct")) {
      Plan plan = plan(Collective.ALL_REDUCE, algorithm, Layouts.oneHost(2), rank, HUGE);
      assertEquals(algorithm.equals("direct") ? 2 : 1, plan.schedules()[0].rounds().length);
      assertEquals(0, plan.schedules()[0].scratchCount());
      assertEquals(0, elements(plan, Round::locals, step -> true));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void twoRanksShareTheArithmeticOfADirectReduceOrScan(int rank) {
    for (Collective collective : List.of(Collective.REDUCE, Collective.SCAN)) {
      Plan plan = plan(collective, "direct", Layouts.oneHost(2), rank, 1 << 30);
      assertEquals(
          1 << 29, elements(plan, Round::receives, step -> step.kind() != Step.Kind.RECEIVE));
      assertEquals(0, elements(plan, Round::locals, step -> true));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ALL_REDUCE", "REDUCE", "SCAN", "EXCLUSIVE_SCAN"})
  void strictFoldsMoveEachElementAboutTwicePerRank(Collective collective) {
    for (int rank : new int[] {0, 1, 20, 49}) {
      Plan plan = plan(collective, "", Layouts.hostsOf(4, 50), rank, HUGE, DataType.FLOAT16, true);
      assertTrue(elements(plan, Round::sends, step -> true) <= 2.1 * HUGE);
      assertTrue(elements(plan, Round::receives, step -> true) <= 2.1 * HUGE);
    }
  }

  /** Two hosts must swap the whole message once; a flat algorithm does so once per rank. */
  @ParameterizedTest
  @ValueSource(longs = {100, 10_000_000})
  void aTwoLevelAllReduceCrossesTheNetworkOncePerHost(long count) {
    List<Integer> hosts = List.of(0, 1, 0, 0, 1, 0, 0);
    Topology topology = new Topology(hosts, true, true, false);
    for (int host = 0; host < 2; host++) {
      int from = host;
      long crossing =
          IntStream.range(0, hosts.size())
              .filter(rank -> hosts.get(rank) == from)
              .mapToObj(rank -> plan(Collective.ALL_REDUCE, "", topology, rank, count))
              .mapToLong(plan -> elements(plan, Round::sends, s -> hosts.get(s.peer()) != from))
              .sum();
      assertEquals(count, crossing);
    }
  }
}
