package io.ccl.runtime.collective;

import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import org.jspecify.annotations.Nullable;

/**
 * A tile of the direct all-reduce, in the terms of {@code RankTransport.tryAllReduceInPlace}.
 * Offsets and counts are in elements.
 *
 * @param peers in the order in which the schedule folds their shards into this rank's
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
record ShardedTile(int[] peers, long start, long count, long shardStart, long shardCount) {
  /**
   * Describes a schedule of the direct all-reduce in place. Returns null unless every rank has a
   * shard, and this rank folds its peers' shards into its own one by one, with no scratch.
   */
  static @Nullable ShardedTile of(Schedule schedule, int ranks) {
    if (ranks < 3 || schedule.scratchCount() > 0 || schedule.rounds().length != 2) {
      return null;
    }
    Round scatter = schedule.rounds()[0];
    if (scatter.sends().length != ranks - 1 || scatter.receives().length != ranks - 1) {
      return null;
    }
    Step own = scatter.receives()[0];
    int[] peers = new int[ranks - 1];
    long start = own.targetOffset();
    long count = own.count();
    for (int i = 0; i < peers.length; i++) {
      if (scatter.receives()[i].kind() == Step.Kind.RECEIVE) {
        return null;
      }
      peers[i] = scatter.receives()[i].peer();
      start = Math.min(start, scatter.sends()[i].sourceOffset());
      count += scatter.sends()[i].count();
    }
    return new ShardedTile(peers, start, count, own.targetOffset() - start, own.count());
  }
}
