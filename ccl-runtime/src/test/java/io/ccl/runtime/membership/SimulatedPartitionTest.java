package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;

import io.ccl.runtime.membership.MembershipSimulation.Setup;
import io.ccl.runtime.membership.SimulatedFaults.Mix;
import io.ccl.runtime.net.RankSets;
import java.util.BitSet;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SimulatedPartitionTest {
  /**
   * Ranks 0-1 are cut off from ranks 4-6, and ranks 2-3 reach both sides. Ranks 0-3 go on, and then
   * ranks 2-3 end. The simulation checks that this does not give ranks 4-6 a quorum too.
   */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theEndOfRanksThatReachBothSidesDoesNotMakeASecondWorld(boolean killed) {
    BitSet low = RankSets.of(List.of(0, 1));
    BitSet high = RankSets.of(List.of(4, 5, 6));
    for (int seed = 0; seed < 30; seed++) {
      Setup setup = new Setup(7, 1, 6, 2, Mix.ANYTHING);
      MembershipSimulation simulation = new MembershipSimulation(seed, false, _ -> setup);
      simulation.faults.schedule(
          300 * MILLIS, 4, _ -> simulation.network.partition(low, high, EventQueue.NEVER));
      for (int rank = 2; killed && rank <= 3; rank++) {
        simulation.faults.schedule(3000 * MILLIS, rank, program -> program.process.kill());
      }
      simulation.runToEnd();
    }
  }
}
