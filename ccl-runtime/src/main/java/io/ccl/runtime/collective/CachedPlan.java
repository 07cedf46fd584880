package io.ccl.runtime.collective;

import io.ccl.algorithms.Shape;
import io.ccl.algorithms.schedule.Area;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.runtime.trace.Stamps;
import io.ccl.spi.Collective;
import org.jspecify.annotations.Nullable;

/**
 * All that can be worked out about a collective before its buffers are known.
 *
 * @param plan null if the backend runs it natively
 * @param isBarrier whether the plan carries no data, and so stays on the host
 * @param widthShift the logarithm of an element's bytes
 * @param provesAgreement whether its result depends on every rank, so that finishing it shows that
 *     all ranks made the same call
 * @param planHash a hash of the algorithm and the tile size. It goes into each fragment's stamp, so
 *     that ranks which planned the call differently can never use each other's data
 * @param soleRound the plan's only round, if it can take the short path: it needs no scratch
 *     memory, and its only local step, if any, is a copy that is independent of the transfers
 * @param copiesInput whether it is a scan out of place. Scans are planned in place, so the input is
 *     first copied to the output
 * @param shardedTiles for a direct all-reduce in place, one for each schedule
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
record CachedPlan(
    Shape shape,
    CallSignature signature,
    long fingerprint,
    @Nullable Plan plan,
    DeviceKernels kernels,
    boolean isBarrier,
    int widthShift,
    boolean provesAgreement,
    long planHash,
    @Nullable Round soleRound,
    boolean copiesInput,
    @Nullable ShardedTile @Nullable [] shardedTiles) {
  CachedPlan(
      Shape shape,
      CallSignature signature,
      long fingerprint,
      @Nullable Plan plan,
      DeviceKernels kernels,
      boolean isBarrier,
      int widthShift,
      boolean provesAgreement,
      int ranks) {
    this(
        shape,
        signature,
        fingerprint,
        plan,
        kernels,
        isBarrier,
        widthShift,
        provesAgreement,
        plan == null ? 0 : Stamps.mix(plan.tileCount(), plan.algorithm()),
        plan == null ? null : soleRound(shape, plan),
        !isBarrier
            && !shape.inPlace()
            && (shape.collective() == Collective.SCAN
                || shape.collective() == Collective.EXCLUSIVE_SCAN),
        plan == null ? null : shardedTiles(shape, plan, ranks));
  }

  private static @Nullable ShardedTile @Nullable [] shardedTiles(
      Shape shape, Plan plan, int ranks) {
    if (shape.collective() != Collective.ALL_REDUCE
        || !shape.inPlace()
        || !plan.algorithm().equals("direct")) {
      return null;
    }
    @Nullable ShardedTile[] tiles = new ShardedTile[plan.schedules().length];
    for (int i = 0; i < tiles.length; i++) {
      tiles[i] = ShardedTile.of(plan.schedules()[i], ranks);
    }
    return tiles;
  }

  private static @Nullable Round soleRound(Shape shape, Plan plan) {
    Schedule first = plan.schedules()[0];
    if (plan.schedules().length > 1
        || plan.repeats()[0] != 1
        || first.scratchCount() > 0
        || first.rounds().length != 1) {
      return null;
    }
    Round round = first.rounds()[0];
    boolean moves = round.sends().length + round.receives().length > 0;
    return moves && (round.locals().length == 0 || copiesOwnBlock(shape, round)) ? round : null;
  }

  /** Out of place, these collectives write each element of the output once, and never read it. */
  private static boolean copiesOwnBlock(Shape shape, Round round) {
    return shape.op() == null
        && !shape.inPlace()
        && round.locals().length == 1
        && round.locals()[0].kind() == Step.Kind.COPY
        && round.locals()[0].source() == Area.INPUT;
  }
}
