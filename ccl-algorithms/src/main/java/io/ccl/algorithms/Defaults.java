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
import io.ccl.algorithms.patterns.Call;

/**
 * The built-in table: tile sizes, and which algorithm runs when. Sizes are bytes of one block, and
 * n is the number of ranks.
 */
final class Defaults {
  private static final long KIB = 1024;
  private static final long MIB = 1024 * KIB;

  /** Tiles shrink until a rank's scratch is about this, at most. */
  static final long SCRATCH_BYTES = 4 * MIB;

  private static final long MEMORY_TILE = 512 * KIB;
  private static final long NETWORK_TILE = 4 * MIB;
  private static final long DEVICE_TILE = 16 * MIB;

  /** A tile that is cut into shards grows until each is this long, if scratch allows. */
  private static final long MEMORY_SHARD = 32 * KIB;

  private static final long NETWORK_SHARD = 512 * KIB;

  /** Up to here every rank may talk to every other, even about a small message. */
  private static final int FEW_RANKS = 8;

  /** The most that a rank takes in from all peers together in a one-shot through memory. */
  private static final long MEMORY_ONE_SHOT = 8 * KIB;

  private static final long MEMORY_ROOTED_ONE_SHOT = 64 * KIB;
  private static final long MEMORY_SMALL = 4 * KIB;

  /** What a network carries in about the time that one message takes to start. */
  static final long NETWORK_SMALL = 32 * KIB;

  private Defaults() {}

  static long tileBytes(Topology topology, int hosts, int shards) {
    if (!topology.hostDevice()) {
      return Math.max(DEVICE_TILE, shards * NETWORK_SHARD);
    }
    return topology.memory() && hosts == 1
        ? Math.max(MEMORY_TILE, shards * MEMORY_SHARD)
        : Math.max(NETWORK_TILE, shards * NETWORK_SHARD);
  }

  static Algorithm choose(Call call, Topology topology, long bytes) {
    int n = topology.size();
    int hosts = call.placement().hosts();
    Algorithm best =
        topology.memory() && hosts == 1
            ? inMemory(call, n, topology.crowded(), bytes)
            : onNetwork(call, n, topology.memory() && hosts < n, bytes);
    return best.suits(call) ? best : inRankOrder(call, n, bytes);
  }

  static Algorithm chooseExchange(Topology topology) {
    return topology.size() <= 4 * FEW_RANKS ? DIRECT : PAIRWISE;
  }

  private static Algorithm inMemory(Call call, int n, boolean crowded, long bytes) {
    // Where ranks take turns on the cores, each round costs a turn, so fewer rounds win.
    boolean few = n <= FEW_RANKS || (crowded && n <= 4 * FEW_RANKS);
    boolean small = bytes <= MEMORY_SMALL;
    return switch (call.collective()) {
      case ALL_REDUCE ->
          few && bytes <= MEMORY_ONE_SHOT / (n - 1)
              ? ONE_SHOT
              : !few && small ? RECURSIVE_DOUBLING : DIRECT;
      case BROADCAST -> few ? ONE_SHOT : BINOMIAL_TREE;
      case REDUCE ->
          few && bytes <= MEMORY_ROOTED_ONE_SHOT / (n - 1)
              ? ONE_SHOT
              : !few && small ? BINOMIAL_TREE : DIRECT;
      case SCAN -> few && bytes <= MEMORY_ROOTED_ONE_SHOT / (n - 1) ? ONE_SHOT : scan(few, small);
      case EXCLUSIVE_SCAN ->
          n == 2 || (few && bytes <= MEMORY_ROOTED_ONE_SHOT / (n - 1))
              ? ONE_SHOT
              : scan(few, small);
      case ALL_GATHER -> !few && bytes <= MEMORY_SMALL / n ? DISSEMINATION : DIRECT;
      case REDUCE_SCATTER -> !few && bytes <= MEMORY_SMALL / n ? RECURSIVE_HALVING : DIRECT;
      case ALL_TO_ALL, GATHER, SCATTER -> DIRECT;
      case BARRIER -> few ? ONE_SHOT : DISSEMINATION;
    };
  }

  private static Algorithm scan(boolean few, boolean small) {
    return !few && small ? LOG_STEP : DIRECT;
  }

  private static Algorithm onNetwork(Call call, int n, boolean twoLevels, long bytes) {
    boolean small = bytes <= NETWORK_SMALL;
    boolean smallBlocks = bytes <= NETWORK_SMALL / 4;
    boolean few = n <= FEW_RANKS;
    return switch (call.collective()) {
      case ALL_REDUCE ->
          twoLevels ? HIERARCHICAL : small ? RECURSIVE_DOUBLING : few ? DIRECT : RECURSIVE_HALVING;
      case BROADCAST, REDUCE ->
          bytes / n > NETWORK_SMALL ? PIPELINE : twoLevels ? HIERARCHICAL : BINOMIAL_TREE;
      case SCAN, EXCLUSIVE_SCAN -> n == 2 || bytes / n > NETWORK_SMALL ? PIPELINE : LOG_STEP;
      case ALL_GATHER -> !smallBlocks ? RING : twoLevels ? HIERARCHICAL : DISSEMINATION;
      case REDUCE_SCATTER -> !smallBlocks ? RING : twoLevels ? HIERARCHICAL : RECURSIVE_HALVING;
      case ALL_TO_ALL -> few ? DIRECT : bytes <= KIB ? LOG_STEP : PAIRWISE;
      case GATHER, SCATTER -> !few && bytes <= KIB ? BINOMIAL_TREE : DIRECT;
      case BARRIER -> twoLevels ? HIERARCHICAL : DISSEMINATION;
    };
  }

  /** For reductions whose order or rounding rules out the fastest algorithm. */
  private static Algorithm inRankOrder(Call call, int n, long bytes) {
    Algorithm small = n <= FEW_RANKS ? ONE_SHOT : DISSEMINATION;
    return bytes <= NETWORK_SMALL / 8 && small.suits(call) ? small : DIRECT;
  }
}
