package io.ccl.runtime.engine;

import io.ccl.algorithms.Shape;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.runtime.calls.CallSignature;
import io.ccl.runtime.memory.Kernels;
import org.jspecify.annotations.Nullable;

/**
 * All that can be worked out about a collective before its buffers are known.
 *
 * @param plan null if the backend runs it natively
 * @param isBarrier whether the plan carries no data, and so stays on the host
 * @param widthShift the logarithm of an element's bytes
 * @param provesAgreement whether this rank hears from all ranks in it
 * @param soleRound the plan's round, if it has only one, with no scratch and no local step
 */
record Prepared(
    Shape shape,
    CallSignature signature,
    long fingerprint,
    @Nullable Plan plan,
    Kernels kernels,
    boolean isBarrier,
    int widthShift,
    boolean provesAgreement,
    @Nullable Round soleRound) {
  Prepared(
      Shape shape,
      CallSignature signature,
      long fingerprint,
      @Nullable Plan plan,
      Kernels kernels,
      boolean isBarrier,
      int widthShift,
      boolean provesAgreement) {
    this(
        shape,
        signature,
        fingerprint,
        plan,
        kernels,
        isBarrier,
        widthShift,
        provesAgreement,
        plan == null ? null : soleRound(plan));
  }

  private static @Nullable Round soleRound(Plan plan) {
    Schedule first = plan.schedules()[0];
    if (plan.schedules().length > 1
        || plan.repeats()[0] != 1
        || first.scratchCount() > 0
        || first.rounds().length != 1) {
      return null;
    }
    Round round = first.rounds()[0];
    return round.locals().length == 0 && round.sends().length + round.receives().length > 0
        ? round
        : null;
  }
}
