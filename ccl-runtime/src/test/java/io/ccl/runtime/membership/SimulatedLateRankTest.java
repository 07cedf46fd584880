package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;
import static io.ccl.runtime.membership.EventQueue.SECONDS;

import io.ccl.runtime.membership.MembershipSimulation.Setup;
import io.ccl.runtime.membership.SimulatedFaults.Mix;
import io.ccl.runtime.net.RankSets;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Rank 3 is late, is left out of a shrink, and never hears of it. It calls shrink once the others
 * have finished and exited. The simulation checks that it does not go on as a second world.
 */
class SimulatedLateRankTest {
  @Test
  void theLeaderDiesBeforeItsDecisionReachesTheLateRank() {
    for (int seed = 0; seed < 60; seed++) {
      MembershipSimulation simulation = withLateRank(seed, Mix.ANYTHING);
      long at = (4000 + 10 * seed) * MILLIS;
      simulation.faults.schedule(at, 3, _ -> cutOffLateRank(simulation, 400 * MILLIS, 0));
      simulation.faults.schedule(at + 350 * MILLIS, 0, program -> program.process.kill());
      simulation.runToEnd();
    }
  }

  @Test
  void theLateRankIsCutOffFromANewLeaderBeforeTheyHaveConnected() {
    for (int seed = 0; seed < 20; seed++) {
      MembershipSimulation simulation = withLateRank(seed, Mix.ANYTHING);
      simulation.faults.schedule(SECONDS / 2, 0, program -> program.process.kill());
      simulation.faults.schedule(
          SECONDS / 3, 3, _ -> cutOffLateRank(simulation, 8 * SECONDS, 1, 2));
      simulation.runToEnd();
    }
  }

  @Test
  void butALateRankStillOutlivesAllOthersIfTheyAreKilled() {
    for (int seed = 0; seed < 20; seed++) {
      MembershipSimulation simulation = withLateRank(seed, Mix.CERTAIN_DEATHS);
      for (int rank = 0; rank < 3; rank++) {
        long at = SECONDS + simulation.events.random.nextLong(200 * MILLIS);
        simulation.faults.schedule(at, rank, program -> program.process.kill());
      }
      simulation.runToEnd();
    }
  }

  private static MembershipSimulation withLateRank(int seed, Mix mix) {
    MembershipSimulation simulation =
        new MembershipSimulation(seed, false, _ -> new Setup(4, 1, 2, 1, mix));
    simulation.events.after(300 * MILLIS, () -> simulation.programs.get(3).delay(12 * SECONDS));
    return simulation;
  }

  private static void cutOffLateRank(MembershipSimulation simulation, long nanos, Integer... from) {
    simulation.network.partition(RankSets.of(List.of(3)), RankSets.of(List.of(from)), nanos);
  }
}
