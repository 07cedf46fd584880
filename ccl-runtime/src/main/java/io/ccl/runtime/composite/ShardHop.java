package io.ccl.runtime.composite;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * One step on the way of all ranks' values to the owners of the shards, as one rank sees it. The
 * rank sends some shards, and then adds up what it receives of others. The next step sends those.
 */
final class ShardHop {
  /** For each shard that this rank sends, in rising order, the rank that gets it. None falls. */
  final int[] targets;

  /** The shards that this rank receives, rising. */
  final int[] received;

  /** The ranks that each send it all of those, rising. */
  final int[] senders;

  /** Whether what this rank exchanges with a peer is compressed. */
  final IntPredicate isCompressed;

  private ShardHop(
      int[] sent,
      IntUnaryOperator target,
      int[] received,
      int[] senders,
      IntPredicate isCompressed) {
    this.targets = IntStream.of(sent).map(target).toArray();
    this.received = received;
    this.senders = senders;
    this.isCompressed = isCompressed;
  }

  /** Every rank sends each shard straight to its owner. */
  static List<ShardHop> direct(int rank, int size) {
    int[] all = IntStream.range(0, size).toArray();
    return List.of(new ShardHop(all, shard -> shard, new int[] {rank}, all, peer -> peer != rank));
  }

  /**
   * The ranks of a host divide the shards among them, and each adds up the host's values of its
   * shards. Then it sends those sums to their owners.
   */
  static List<ShardHop> byHost(int rank, List<Integer> hosts) {
    int size = hosts.size();
    Map<Integer, List<Integer>> ranksByHost = new HashMap<>();
    for (int each = 0; each < size; each++) {
      ranksByHost.computeIfAbsent(hosts.get(each), _ -> new ArrayList<>()).add(each);
    }
    int[] all = IntStream.range(0, size).toArray();
    int[] local =
        IntStream.of(all).filter(peer -> hosts.get(peer).equals(hosts.get(rank))).toArray();
    IntUnaryOperator localAdder = shard -> local[(int) ((long) shard * local.length / size)];
    int[] added = IntStream.of(all).filter(shard -> localAdder.applyAsInt(shard) == rank).toArray();
    int[] adders =
        ranksByHost.values().stream()
            .mapToInt(ranks -> ranks.get((int) ((long) rank * ranks.size() / size)))
            .sorted()
            .toArray();
    IntPredicate isRemote = peer -> !hosts.get(peer).equals(hosts.get(rank));
    if (ranksByHost.size() == 1) {
      return List.of(new ShardHop(all, shard -> shard, new int[] {rank}, all, isRemote));
    }
    return List.of(
        new ShardHop(all, localAdder, added, local, isRemote),
        new ShardHop(added, shard -> shard, new int[] {rank}, adders, isRemote));
  }
}
