package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;

import io.ccl.runtime.membership.MembershipSimulation.Setup;
import io.ccl.runtime.membership.SimulatedFaults.Mix;
import org.junit.jupiter.api.Test;

/**
 * Pauses that end at an awkward moment. The simulation checks that only the paused rank is blamed.
 */
class SimulatedPauseTest {
  @Test
  void aRankPausedInAGatherForLongerThanTheTimeoutBlamesNobodyElse() {
    for (int seed = 0; seed < 100; seed++) {
      Setup setup = new Setup(3, 1, 2, 6, Mix.ONE_FAULT);
      MembershipSimulation simulation = new MembershipSimulation(seed, false, _ -> setup);
      long at = 4 * simulation.network.delay();
      long nanos = (2200 + 15 * seed) * MILLIS;
      simulation.faults.schedule(at, seed % 2, program -> program.process.pause(nanos));
      simulation.runToEnd();
    }
  }

  @Test
  void aCoordinatorThatWakesAsOneMemberGivesUpOnItDoesNotBlameThatMember() {
    for (int seed = 0; seed < 100; seed++) {
      Setup setup = new Setup(5, 1, 6, 1, Mix.ONE_FAULT);
      MembershipSimulation simulation = new MembershipSimulation(seed, false, _ -> setup);
      long nanos = (1000 + seed) * MILLIS;
      simulation.faults.schedule(300 * MILLIS, 0, program -> program.process.pause(nanos));
      simulation.runToEnd();
    }
  }
}
