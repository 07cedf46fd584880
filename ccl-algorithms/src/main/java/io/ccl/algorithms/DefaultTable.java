package io.ccl.algorithms;

import static io.ccl.algorithms.patterns.Algorithm.BINOMIAL_TREE;
import static io.ccl.algorithms.patterns.Algorithm.DIRECT;
import static io.ccl.algorithms.patterns.Algorithm.DISSEMINATION;
import static io.ccl.algorithms.patterns.Algorithm.HIERARCHICAL;
import static io.ccl.algorithms.patterns.Algorithm.LOG_STEP;
import static io.ccl.algorithms.patterns.Algorithm.ONE_SHOT;
import static io.ccl.algorithms.patterns.Algorithm.PAIRWISE;
import static io.ccl.algorithms.patterns.Algorithm.PIPELINE;
import static io.ccl.algorithms.patterns.Algorithm.RECURSIVE_DOUBLING;
import static io.ccl.algorithms.patterns.Algorithm.RECURSIVE_HALVING;
import static io.ccl.algorithms.patterns.Algorithm.RING;

import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.algorithms.patterns.CallSpec;
import io.ccl.algorithms.patterns.FoldOrder;

/**
 * The built-in table: tile sizes, and which algorithm runs when. Sizes are bytes of one block, and
 * n is the number of ranks.
 */
final class DefaultTable {
  private static final long KIB = 1024;
  private static final long MIB = 1024 * KIB;

  /** Tiles are made small enough that a rank needs at most about this much scratch. */
  static final long SCRATCH_BYTES = 4 * MIB;

  private static final long MEMORY_TILE = MIB;
  private static final long NETWORK_TILE = 4 * MIB;
  private static final long DEVICE_TILE = 16 * MIB;

  /**
   * The tile for data that is copied once and not reduced, which gains nothing from staying in the
   * cache. From 2.5 MiB on, the JVM's copy bypasses the cache and does not first read the target.
   */
  private static final long STREAMED_TILE = 16 * MIB;

  /** A tile that is cut into shards grows until each is this long, if scratch allows. */
  private static final long MEMORY_SHARD = 32 * KIB;

  private static final long NETWORK_SHARD = 512 * KIB;

  /** With up to this many ranks, each may send to all the others even when the message is small. */
  private static final int FEW_RANKS = 8;

  /** With up to this many ranks, each may connect to all the others, if that is faster. */
  private static final int MESH_RANKS = 64;

  /** The most bytes that a rank receives from all peers together in a one-shot through memory. */
  private static final long MEMORY_ONE_SHOT = 8 * KIB;

  private static final long MEMORY_ROOTED_ONE_SHOT = 64 * KIB;
  private static final long MEMORY_SMALL = 4 * KIB;

  /** The bytes that a network carries in about the latency of one message. */
  static final long NETWORK_SMALL = 32 * KIB;

  private DefaultTable() {}

  static long tileBytes(Topology topology, int hosts, int shards, boolean copiesOnce) {
    if (!topology.hostDevice()) {
      return Math.max(DEVICE_TILE, shards * NETWORK_SHARD);
    }
    return topology.memory() && hosts == 1
        ? Math.max(copiesOnce ? STREAMED_TILE : MEMORY_TILE, shards * MEMORY_SHARD)
        : Math.max(NETWORK_TILE, shards * NETWORK_SHARD);
  }

  static Algorithm choose(CallSpec call, Topology topology, long bytes) {
    int n = topology.size();
    int hosts = call.placement().hosts();
    Algorithm best;
    if (topology.memory() && hosts == 1) {
      best = inMemory(call, n, topology.oversubscribed(), bytes);
    } else if (hosts == 1 || hosts == n) {
      best = onNetwork(call, n, bytes);
    } else {
      best = onTwoLevels(call, n, hosts, bytes);
    }
    return best.suits(call) ? best : inRankOrder(call, n, bytes);
  }

  static Algorithm chooseExchange(Topology topology) {
    return topology.size() <= 4 * MESH_RANKS ? DIRECT : PAIRWISE;
  }

  private static Algorithm inMemory(CallSpec call, int n, boolean oversubscribed, long bytes) {
    // With more ranks than cores, each round waits for the OS scheduler, so fewer rounds win.
    boolean few = n <= FEW_RANKS || (oversubscribed && n <= 4 * FEW_RANKS);
    boolean small = bytes <= MEMORY_SMALL;
    // Between two ranks, splitting the work costs more in cache-line transfers than it saves.
    boolean rootedOneShot = n == 2 || (few && bytes <= MEMORY_ROOTED_ONE_SHOT / (n - 1));
    return switch (call.collective()) {
      // Between two ranks a one-shot moves no more bytes, and the transport may halve its work.
      case ALL_REDUCE ->
          (n == 2 && call.foldOrder() != FoldOrder.AT_ONCE)
                  || (few && bytes <= MEMORY_ONE_SHOT / (n - 1))
              ? ONE_SHOT
              : !few && small ? RECURSIVE_DOUBLING : DIRECT;
      case BROADCAST -> few ? ONE_SHOT : BINOMIAL_TREE;
      case REDUCE -> rootedOneShot ? ONE_SHOT : !few && small ? BINOMIAL_TREE : DIRECT;
      case SCAN, EXCLUSIVE_SCAN -> rootedOneShot ? ONE_SHOT : scan(few, small);
      case ALL_GATHER -> !few && bytes <= MEMORY_SMALL / n ? DISSEMINATION : DIRECT;
      case REDUCE_SCATTER -> !few && bytes <= MEMORY_SMALL / n ? RECURSIVE_HALVING : DIRECT;
      case ALL_TO_ALL, GATHER, SCATTER -> DIRECT;
      case BARRIER -> few ? ONE_SHOT : DISSEMINATION;
    };
  }

  private static Algorithm scan(boolean few, boolean small) {
    return !few && small ? LOG_STEP : DIRECT;
  }

  /**
   * For ranks that are all joined by a network. These choices and those of {@link #onTwoLevels}
   * come from scripts/model.
   */
  private static Algorithm onNetwork(CallSpec call, int n, long bytes) {
    boolean few = n <= FEW_RANKS;
    boolean tiny = few && bytes <= 2 * NETWORK_SMALL / n;
    boolean small = bytes <= 2 * NETWORK_SMALL;
    boolean fillsPipeline = bytes / n >= 2 * NETWORK_SMALL;
    boolean mesh = n <= MESH_RANKS;
    return switch (call.collective()) {
      case ALL_REDUCE -> {
        if (small) {
          yield tiny ? ONE_SHOT : RECURSIVE_DOUBLING;
        }
        if (n > 2 && bytes / n >= 4 * NETWORK_SMALL) {
          yield RING;
        }
        yield few || (mesh && Integer.bitCount(n) > 1) ? DIRECT : RECURSIVE_HALVING;
      }
      case BROADCAST, REDUCE -> {
        if (tiny || n == 2) {
          yield ONE_SHOT;
        }
        yield small ? BINOMIAL_TREE : fillsPipeline ? PIPELINE : mesh ? DIRECT : RECURSIVE_HALVING;
      }
      case SCAN, EXCLUSIVE_SCAN -> {
        if (tiny || n == 2) {
          yield ONE_SHOT;
        }
        yield bytes / n >= NETWORK_SMALL ? PIPELINE : mesh && !small ? DIRECT : LOG_STEP;
      }
      case ALL_GATHER, REDUCE_SCATTER -> {
        if (!few && bytes <= (mesh ? 2 * KIB : 16 * KIB)) {
          yield DISSEMINATION.suits(call) ? DISSEMINATION : RECURSIVE_HALVING;
        }
        yield n == 2 || (mesh && small) ? DIRECT : RING;
      }
      case ALL_TO_ALL -> allToAll(n, bytes, KIB);
      case GATHER, SCATTER -> gatherOrScatter(n, bytes);
      case BARRIER -> few ? ONE_SHOT : DISSEMINATION;
    };
  }

  /** For several hosts, where some ranks share a host and so share its network link. */
  private static Algorithm onTwoLevels(CallSpec call, int n, int hosts, long bytes) {
    boolean fillsPipeline = bytes / n >= NETWORK_SMALL / 4;
    return switch (call.collective()) {
      case ALL_REDUCE -> hosts > FEW_RANKS && fillsPipeline ? RING : HIERARCHICAL;
      case BROADCAST -> fillsPipeline ? PIPELINE : HIERARCHICAL;
      case REDUCE -> fillsPipeline ? PIPELINE : bytes <= 256 * KIB ? BINOMIAL_TREE : HIERARCHICAL;
      case SCAN, EXCLUSIVE_SCAN -> bytes / n >= 256 ? PIPELINE : LOG_STEP;
      case ALL_GATHER -> bytes <= 4 * KIB ? HIERARCHICAL : RING;
      case REDUCE_SCATTER -> bytes <= KIB ? HIERARCHICAL : RING;
      case ALL_TO_ALL -> allToAll(n, bytes, KIB / 2);
      case GATHER, SCATTER -> gatherOrScatter(n, bytes);
      case BARRIER -> HIERARCHICAL;
    };
  }

  private static Algorithm allToAll(int n, long bytes, long maxForwardedBytes) {
    if (n > 2 * FEW_RANKS && bytes <= maxForwardedBytes) {
      return LOG_STEP;
    }
    // The direct algorithm cuts blocks to fit its scratch, so with many ranks its messages are
    // tiny.
    return n > 4 * MESH_RANKS && bytes >= NETWORK_SMALL ? PAIRWISE : DIRECT;
  }

  private static Algorithm gatherOrScatter(int n, long bytes) {
    return n > MESH_RANKS || (n > 2 * FEW_RANKS && bytes <= 4 * KIB) ? BINOMIAL_TREE : DIRECT;
  }

  /** For reductions whose order or rounding rules out the fastest algorithm. */
  private static Algorithm inRankOrder(CallSpec call, int n, long bytes) {
    Algorithm small = n <= FEW_RANKS ? ONE_SHOT : DISSEMINATION;
    return bytes <= NETWORK_SMALL / 8 && small.suits(call) ? small : DIRECT;
  }
}
