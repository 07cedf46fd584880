package io.ccl.algorithms.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.spi.Collective;
import java.util.Collections;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ModelTest {
  private static double hop(double bytes) {
    return 14 + bytes / 3_000;
  }

  @Test
  void agreesWithTheTextbookCosts() {
    ModelledCall job = new ModelledCall(Collective.ALL_REDUCE, 16, 1, 1 << 20);
    assertEquals(4 * hop(1 << 20), job.time("recursive-doubling").orElseThrow(), 1e-6);
    assertEquals(30 * hop(1 << 16), job.time("ring").orElseThrow(), 1e-6);
    assertEquals(
        2 * (hop(1 << 19) + hop(1 << 18) + hop(1 << 17) + hop(1 << 16)),
        job.time("recursive-halving").orElseThrow(),
        1e-6);
  }

  @ParameterizedTest
  @EnumSource
  void theBuiltInChoiceBetweenHostsIsNearTheBest(Collective collective) {
    for (int[] world : new int[][] {{8, 1}, {24, 1}, {16, 8}, {40, 4}}) {
      for (long bytes = 8; bytes <= 16 << 20; bytes *= 8) {
        ModelledCall job = new ModelledCall(collective, world[0], world[1], bytes);
        Map<String, Double> times = job.times();
        assertTrue(
            times.get(job.choice()) <= 2 * Collections.min(times.values()),
            () -> job + " runs " + job.choice() + " of " + times);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void smallCallsAmongManyRanksTakeLogarithmicRoundsAndPeers(Collective collective) {
    for (int ranksPerHost : new int[] {1, 8}) {
      ModelledCall.Footprint most = new ModelledCall(collective, 4096, ranksPerHost, 8).footprint();
      assertTrue(most.rounds() <= 14 && most.peers() <= 25, most::toString);
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "ALL_TO_ALL")
  void largeCallsAmongManyRanksTakeLogarithmicPeers(Collective collective) {
    for (int ranksPerHost : new int[] {1, 8}) {
      for (long bytes = 1 << 10; bytes <= 1 << 30; bytes *= 32) {
        ModelledCall.Footprint most =
            new ModelledCall(collective, 4096, ranksPerHost, bytes).footprint();
        assertTrue(most.peers() <= 25, most::toString);
      }
    }
  }
}
