package io.ccl.algorithms;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.algorithms.patterns.Aliasing;
import io.ccl.algorithms.patterns.BlockLayout;
import io.ccl.algorithms.patterns.CallSpec;
import io.ccl.algorithms.patterns.FoldOrder;
import io.ccl.algorithms.patterns.HostPlacement;
import io.ccl.algorithms.patterns.Tile;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.internal.Explained;
import io.ccl.spi.Collective;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Turns calls into one rank's plans. Ranks that plan the same call with the same topology and
 * selection get plans whose sends and receives match. Any thread may use it.
 */
public final class Planner {
  /** Tiles start at multiples of this many elements, which keeps the caller's alignment. */
  private static final long TILE_ALIGNMENT = 64;

  private final int rank;
  private final Topology topology;
  private final Selection selection;
  private final HostPlacement placement;
  private final long maxTileCount;
  private final Estimator estimator;

  /** Makes the planner of one rank of a communicator. */
  public Planner(int rank, Topology topology, Selection selection) {
    this(rank, topology, selection, Long.MAX_VALUE);
  }

  /** For tests: limits the elements in a tile, so that even a short message has several tiles. */
  Planner(int rank, Topology topology, Selection selection, long maxTileCount) {
    this.rank = Objects.checkIndex(rank, topology.size());
    this.topology = topology;
    this.selection = selection;
    this.placement = new HostPlacement(rank, topology.hosts(), topology.links().ringOrder());
    this.maxTileCount = maxTileCount;
    this.estimator = new Estimator(topology, selection);
  }

  public Topology topology() {
    return topology;
  }

  /** Returns whether the user has forced an algorithm that suits this call. */
  public boolean isForced(Shape shape) {
    Algorithm forced = selection.forced();
    return forced != null && plan(shape).algorithm().equals(forced.label());
  }

  /** Returns this rank's part in a call whose arguments have been checked. */
  public Plan plan(Shape shape) {
    return plan(shape, choose(shape).algorithm);
  }

  /**
   * Says which algorithm {@link #plan} gives a call with equal blocks, and what each would take.
   */
  public Explained explain(Shape shape) {
    Choice choice = choose(shape);
    Map<String, Double> micros = new LinkedHashMap<>();
    estimator
        .times(shape, spec(shape))
        .forEach((algorithm, time) -> micros.put(algorithm.label(), time));
    return new Explained(
        choice.algorithm.label(),
        choice.reason + "; times are modelled on " + topology.links().describe(),
        micros);
  }

  private record Choice(Algorithm algorithm, String reason) {}

  private Choice choose(Shape shape) {
    if (topology.size() == 1) {
      return new Choice(Algorithm.LOCAL, "there is one rank");
    }
    CallSpec call = spec(shape);
    long bytes = blockBytes(shape);
    Algorithm configured = selection.configured(call, topology.size(), bytes);
    if (configured != null) {
      return new Choice(
          configured,
          configured == selection.forced()
              ? "CCL_ALGORITHM names it"
              : "a row of CCL_TUNING_FILE names it");
    }
    Algorithm usual = DefaultTable.choose(call, topology, bytes);
    Algorithm faster = estimator.fasterOnMeasuredLinks(shape, call, bytes, usual);
    if (faster != null) {
      return new Choice(
          faster, "the cost model finds it faster than the built-in choice on the measured links");
    }
    return new Choice(
        usual,
        call.foldOrder() == FoldOrder.ANY_ORDER
            ? "it is the built-in choice for this size and these hosts"
            : "it is the built-in choice for a reduction in rank order");
  }

  private CallSpec spec(Shape shape) {
    ReduceOp op = shape.op();
    return new CallSpec(
        shape.collective(),
        placement,
        hasRoot(shape.collective()) ? shape.root() : 0,
        selection.foldOrder(shape.type(), op, topology.size()),
        op != null && op.combiner() != op,
        blockBytes(shape) <= DefaultTable.NETWORK_SMALL);
  }

  private static long blockBytes(Shape shape) {
    long longest = shape.counts().isEmpty() ? shape.count() : Collections.max(shape.counts());
    return shape.collective() == Collective.BARRIER ? 0 : longest * shape.type().byteSize();
  }

  Plan plan(Shape shape, Algorithm algorithm) {
    ReduceOp op = shape.op();
    // The call is planned with a record as its element, so that no step can split one.
    int recordLength = op == null ? 1 : op.recordLength();
    long recordBytes = (long) recordLength * shape.type().byteSize();
    BlockLayout blocks = blocks(shape, recordLength);
    CallSpec call = spec(shape);
    long tileCount =
        tileCount(
            algorithm.shards(call),
            algorithm.scratchTiles(call),
            algorithm.copiesOnce(call),
            recordBytes);
    Plan plan = tiled(algorithm, call, blocks, blocks, aliasing(shape, blocks), tileCount);
    return recordLength == 1 ? plan : plan.scaled(recordLength);
  }

  /**
   * Returns this rank's part in an all-to-all with a count for each peer. The input and the output
   * are disjoint. Nothing is sent where a count is 0.
   *
   * @param sendOffsets where the blocks start, or empty if they lie end to end; likewise {@code
   *     receiveOffsets}
   */
  public Plan planExchange(
      DataType<?> type,
      long[] sendCounts,
      long[] sendOffsets,
      long[] receiveCounts,
      long[] receiveOffsets) {
    return tiled(
        selection.chooseExchange(topology),
        new CallSpec(Collective.ALL_TO_ALL, placement, 0, FoldOrder.ANY_ORDER, false, false),
        layout(sendCounts, sendOffsets),
        layout(receiveCounts, receiveOffsets),
        new Aliasing(false, 0),
        tileCount(1, 0, true, type.byteSize()));
  }

  private Plan tiled(
      Algorithm algorithm,
      CallSpec call,
      BlockLayout inputs,
      BlockLayout outputs,
      Aliasing aliasing,
      long tileCount) {
    long longest = Math.max(inputs.longest(), outputs.longest());
    List<Schedule> schedules = new ArrayList<>();
    List<Long> runs = new ArrayList<>();
    long start = 0;
    do {
      long identical =
          longest == 0
              ? 1
              : Math.min(
                  inputs.identicalTiles(start, tileCount),
                  outputs.identicalTiles(start, tileCount));
      Tile tile = new Tile(inputs, outputs, rank, start, Math.min(tileCount, longest - start));
      schedules.add(algorithm.schedule(call, tile, aliasing));
      runs.add(identical);
      start += identical * tileCount;
    } while (start < longest);
    long[] repeats = new long[runs.size()];
    for (int i = 0; i < repeats.length; i++) {
      repeats[i] = runs.get(i);
    }
    return new Plan(algorithm.label(), tileCount, schedules.toArray(new Schedule[0]), repeats);
  }

  private long tileCount(int shards, long scratchTiles, boolean copiesOnce, long elementBytes) {
    long bytes = DefaultTable.tileBytes(topology, placement.hosts(), shards, copiesOnce);
    if (scratchTiles > 0) {
      bytes = Math.min(bytes, DefaultTable.SCRATCH_BYTES / scratchTiles);
    }
    long count = Math.clamp(bytes / elementBytes, 1, maxTileCount);
    return count < TILE_ALIGNMENT ? count : count - count % TILE_ALIGNMENT;
  }

  private BlockLayout blocks(Shape shape, int recordLength) {
    long[] counts = new long[topology.size()];
    if (shape.collective() != Collective.BARRIER) {
      for (int r = 0; r < counts.length; r++) {
        counts[r] =
            (shape.counts().isEmpty() ? shape.count() : shape.counts().get(r)) / recordLength;
      }
    }
    long[] offsets = new long[shape.offsets().size()];
    for (int r = 0; r < offsets.length; r++) {
      offsets[r] = shape.offsets().get(r);
    }
    return layout(counts, offsets);
  }

  private static BlockLayout layout(long[] counts, long[] offsets) {
    return offsets.length == 0 ? new BlockLayout(counts) : new BlockLayout(counts, offsets);
  }

  private Aliasing aliasing(Shape shape, BlockLayout blocks) {
    return switch (shape.collective()) {
      case BROADCAST, SCAN, EXCLUSIVE_SCAN -> new Aliasing(true, 0);
      case ALL_GATHER, GATHER -> new Aliasing(shape.inPlace(), blocks.offset(rank));
      case REDUCE_SCATTER, SCATTER -> new Aliasing(shape.inPlace(), -blocks.offset(rank));
      case ALL_REDUCE, REDUCE, ALL_TO_ALL, BARRIER -> new Aliasing(shape.inPlace(), 0);
    };
  }

  private static boolean hasRoot(Collective collective) {
    return switch (collective) {
      case BROADCAST, REDUCE, GATHER, SCATTER -> true;
      default -> false;
    };
  }
}
