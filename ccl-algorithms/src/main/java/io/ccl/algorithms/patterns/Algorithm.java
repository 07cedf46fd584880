package io.ccl.algorithms.patterns;

import static io.ccl.spi.Collective.ALL_GATHER;
import static io.ccl.spi.Collective.ALL_REDUCE;
import static io.ccl.spi.Collective.ALL_TO_ALL;
import static io.ccl.spi.Collective.BARRIER;
import static io.ccl.spi.Collective.BROADCAST;
import static io.ccl.spi.Collective.EXCLUSIVE_SCAN;
import static io.ccl.spi.Collective.GATHER;
import static io.ccl.spi.Collective.REDUCE;
import static io.ccl.spi.Collective.REDUCE_SCATTER;
import static io.ccl.spi.Collective.SCAN;
import static io.ccl.spi.Collective.SCATTER;

import io.ccl.algorithms.schedule.Schedule;
import io.ccl.spi.Collective;
import java.util.Locale;

/** The algorithms, with what each can do and how much scratch it takes. */
public enum Algorithm {
  RING(ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER),
  DIRECT(
      ALL_REDUCE,
      BROADCAST,
      REDUCE,
      ALL_GATHER,
      REDUCE_SCATTER,
      ALL_TO_ALL,
      GATHER,
      SCATTER,
      SCAN,
      EXCLUSIVE_SCAN),
  ONE_SHOT(ALL_REDUCE, BROADCAST, REDUCE, SCAN, EXCLUSIVE_SCAN, BARRIER),
  RECURSIVE_DOUBLING(ALL_REDUCE),
  RECURSIVE_HALVING(ALL_REDUCE, BROADCAST, REDUCE, REDUCE_SCATTER),
  BINOMIAL_TREE(ALL_REDUCE, BROADCAST, REDUCE, GATHER, SCATTER, BARRIER),
  PIPELINE(BROADCAST, REDUCE, SCAN, EXCLUSIVE_SCAN),
  PAIRWISE(ALL_TO_ALL),
  LOG_STEP(ALL_TO_ALL, SCAN, EXCLUSIVE_SCAN),
  DISSEMINATION(ALL_REDUCE, REDUCE, ALL_GATHER, SCAN, EXCLUSIVE_SCAN, BARRIER),
  HIERARCHICAL(ALL_REDUCE, BROADCAST, REDUCE, ALL_GATHER, REDUCE_SCATTER, BARRIER),
  /** Any collective in a world of one rank, which needs no communication. */
  LOCAL;

  private final long collectives;

  Algorithm(Collective... collectives) {
    long bits = 0;
    for (Collective collective : collectives) {
      bits |= bit(collective);
    }
    this.collectives = bits;
  }

  @SuppressWarnings("EnumOrdinal") // The bits never leave this JVM.
  private static long bit(Collective collective) {
    return 1L << collective.ordinal();
  }

  /** Returns the name that users see, such as {@code one-shot}. */
  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Returns whether it implements a collective among two or more ranks. */
  public boolean runs(Collective collective) {
    return (collectives & bit(collective)) != 0;
  }

  /**
   * Returns whether it implements the call's collective in the fold order that the call requires.
   */
  public boolean suits(CallSpec call) {
    return runs(call.collective())
        && switch (call.foldOrder()) {
          case ANY_ORDER -> true;
          case RANK_ORDER -> foldsAtOnce() || (this == PIPELINE && call.collective() != REDUCE);
          case AT_ONCE -> foldsAtOnce();
        };
  }

  private boolean foldsAtOnce() {
    return this == DIRECT || this == ONE_SHOT || this == DISSEMINATION;
  }

  /** Returns the most shards that it cuts a tile into, each of which is a message of its own. */
  public int shards(CallSpec call) {
    boolean sharded = this == RING || this == DIRECT;
    return switch (call.collective()) {
      case ALL_REDUCE ->
          sharded ? call.size() : this == HIERARCHICAL ? Hierarchical.shards(call) : 1;
      case BROADCAST, REDUCE, SCAN, EXCLUSIVE_SCAN -> sharded ? call.size() : 1;
      default -> 1;
    };
  }

  /** Returns whether the data is copied straight to its destination, with no arithmetic. */
  public boolean copiesOnce(CallSpec call) {
    return switch (call.collective()) {
      case BROADCAST -> this == ONE_SHOT;
      case ALL_GATHER, ALL_TO_ALL, GATHER, SCATTER -> this == DIRECT || this == LOCAL;
      default -> false;
    };
  }

  /**
   * Returns about how many tiles of scratch any one rank needs at most, whether in place or not.
   */
  public long scratchTiles(CallSpec call) {
    Collective collective = call.collective();
    long n = call.size();
    boolean ordered = call.foldOrder() != FoldOrder.ANY_ORDER;
    boolean pair = n == 2 && call.foldOrder() != FoldOrder.AT_ONCE;
    return switch (this) {
      case LOCAL, RECURSIVE_DOUBLING -> 0;
      case PAIRWISE -> 1;
      case PIPELINE -> collective == EXCLUSIVE_SCAN ? 2 : 1;
      case RING -> collective == REDUCE_SCATTER ? 2 : 0;
      case DISSEMINATION -> 2 * n;
      case LOG_STEP -> collective == ALL_TO_ALL ? 2 * n : 1;
      case RECURSIVE_HALVING -> collective == REDUCE_SCATTER ? n : collective == REDUCE ? 1 : 0;
      case ONE_SHOT ->
          collective == BROADCAST || pair || (collective == REDUCE && !ordered) ? 0 : n;
      case BINOMIAL_TREE -> collective == GATHER || collective == SCATTER ? n : 1;
      case HIERARCHICAL ->
          switch (collective) {
            case ALL_GATHER -> 2 * n;
            case REDUCE_SCATTER -> n;
            case REDUCE -> 1;
            default -> 0;
          };
      case DIRECT ->
          switch (collective) {
            case ALL_TO_ALL -> n - 1;
            case REDUCE_SCATTER -> ordered && !pair ? n : 0;
            case ALL_REDUCE -> ordered && !pair ? 1 : 0;
            case REDUCE -> ordered ? 2 : 1;
            case SCAN, EXCLUSIVE_SCAN -> call.foldOrder() == FoldOrder.AT_ONCE ? 2 : 1;
            default -> 0;
          };
    };
  }

  /** Returns this rank's part in one tile. */
  public Schedule schedule(CallSpec call, Tile tile, Aliasing aliasing) {
    ScheduleBuilder b = new ScheduleBuilder(call.rank(), call.finishes(), aliasing);
    Team world = call.placement().world();
    switch (this) {
      case RING -> Ring.emit(b, call, tile);
      case DIRECT -> Direct.emit(b, call, tile);
      case ONE_SHOT -> OneShot.emit(b, call, tile);
      case RECURSIVE_DOUBLING -> RecursiveDoubling.allReduce(b, world, tile.output(), tile.input());
      case RECURSIVE_HALVING -> RecursiveHalving.emit(b, call, tile);
      case BINOMIAL_TREE -> BinomialTree.emit(b, call, tile);
      case PIPELINE -> Pipeline.emit(b, call, tile);
      case PAIRWISE -> Pairwise.allToAll(b, world, tile);
      case LOG_STEP -> LogStep.emit(b, call, tile);
      case DISSEMINATION -> Dissemination.emit(b, call, tile);
      case HIERARCHICAL -> Hierarchical.emit(b, call, tile);
      case LOCAL -> scheduleSingleRank(b, call, tile);
    }
    return b.build();
  }

  private static void scheduleSingleRank(ScheduleBuilder b, CallSpec call, Tile tile) {
    if (call.collective() == EXCLUSIVE_SCAN) {
      b.identity(tile.output());
    } else if (call.collective() != BARRIER) {
      // Only the buffer that has a block for each rank can have that block at an offset.
      boolean gathers = call.collective() == ALL_GATHER || call.collective() == GATHER;
      boolean scatters = call.collective() == SCATTER || call.collective() == REDUCE_SCATTER;
      b.copy(scatters ? tile.output() : tile.output(0), gathers ? tile.input() : tile.input(0));
      b.finish(tile.output());
    }
  }
}
