package io.ccl.runtime.membership;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Runs the {@link MembershipSimulation}. A run of a single seed prints its trace. */
class SimulationTest {
  private static final long FIRST = Long.getLong("simulation.first", 0);
  private static final long SEEDS = Long.getLong("simulation.seeds", 1000);
  private static final long SEEDS_PER_TEST = 100;

  @TestFactory
  Stream<DynamicTest> allChecksHold() {
    return LongStream.iterate(FIRST, seed -> seed < FIRST + SEEDS, seed -> seed + SEEDS_PER_TEST)
        .mapToObj(seed -> DynamicTest.dynamicTest("seeds from " + seed, () -> runFrom(seed)));
  }

  /** In this run, a newcomer is admitted together with two ranks whose host has crashed. */
  @Test
  void aNewcomerNeedNotWaitForEachSilentLeader() {
    MembershipSimulation.runSeeds(22_045, 1);
  }

  @Test
  void aSeedAlwaysGivesTheSameTrace() {
    for (long seed = 0; seed < 30; seed++) {
      assertEquals(trace(seed), trace(seed), "seed " + seed);
    }
    assertNotEquals(trace(0), trace(1));
  }

  private static void runFrom(long first) {
    long count = Math.min(SEEDS_PER_TEST, FIRST + SEEDS - first);
    MembershipSimulation single = SEEDS == 1 ? new MembershipSimulation(first, true) : null;
    try {
      Assertions.assertTimeoutPreemptively(
          Duration.ofMinutes(2),
          single != null ? single::run : () -> MembershipSimulation.runSeeds(first, count));
    } finally {
      if (single != null) {
        single.events.trace.forEach(System.out::println);
      }
    }
  }

  private static List<String> trace(long seed) {
    MembershipSimulation simulation = new MembershipSimulation(seed, true);
    simulation.run();
    return simulation.events.trace;
  }
}
