package io.ccl.algorithms;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.spi.Collective;
import java.util.List;

/**
 * A call on all ranks.
 *
 * @param inPlace a bit for each rank that calls in place
 * @param maxTileCount a cap on the elements in a tile
 */
record Scenario(
    Collective collective,
    String algorithm,
    boolean reproducible,
    Topology topology,
    DataType<?> type,
    ReduceOp op,
    long count,
    List<Long> counts,
    int root,
    long inPlace,
    long maxTileCount) {

  int size() {
    return topology.size();
  }

  boolean isInPlace(int rank) {
    return (inPlace >>> rank & 1) != 0;
  }

  long count(int rank) {
    return counts.isEmpty() ? count : counts.get(rank);
  }

  long offset(int rank) {
    long offset = 0;
    for (int r = 0; r < rank; r++) {
      offset += count(r);
    }
    return offset;
  }

  Plan[] plans() {
    Plan[] plans = new Plan[size()];
    for (int rank = 0; rank < plans.length; rank++) {
      plans[rank] = plan(rank, isInPlace(rank));
    }
    return plans;
  }

  Plan plan(int rank, boolean rankInPlace) {
    return new Planner(rank, topology, Selection.of(algorithm, reproducible, ""), maxTileCount)
        .plan(new Shape(collective, type, op, count, counts, root, rankInPlace));
  }
}
