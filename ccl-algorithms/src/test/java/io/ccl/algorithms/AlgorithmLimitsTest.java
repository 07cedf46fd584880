package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Checks the limits that docs/algorithms.md states, by planning for worlds too large to run. */
class AlgorithmLimitsTest {
  @ParameterizedTest
  @CsvSource({"256, direct", "257, pairwise", "2560, pairwise"})
  void anAllToAllWithCountsIsDirectUpTo256Ranks(int ranks, String algorithm) {
    long[] counts = new long[ranks];
    Arrays.fill(counts, 3);
    Planner planner = new Planner(0, Layouts.hostsOf(8, ranks), Selection.of("", false, ""));
    assertEquals(
        algorithm,
        planner.planExchange(DataType.INT8, counts, new long[0], counts, new long[0]).algorithm());
  }

  @ParameterizedTest
  @EnumSource
  void scratchStaysNearFourMebibytesInTheLargestWorld(Collective collective) {
    ReduceOp op = SchedulesTest.reduces(collective) ? ReduceOp.SUM : null;
    Topology topology = Layouts.hostsOf(8, 16_384);
    for (boolean reproducible : new boolean[] {false, true}) {
      Planner planner = new Planner(0, topology, Selection.of("", reproducible, ""));
      for (long count : new long[] {1, 64, 512, 1L << 33}) {
        Plan plan =
            planner.plan(new Shape(collective, DataType.FLOAT64, op, count, List.of(), 0, true));
        for (Schedule schedule : plan.schedules()) {
          long bytes = schedule.scratchCount() * Double.BYTES;
          assertTrue(bytes <= 9 << 19, plan.algorithm() + " of " + count + " takes " + bytes);
        }
      }
    }
  }
}
