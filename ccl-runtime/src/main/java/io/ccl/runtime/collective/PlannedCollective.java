package io.ccl.runtime.collective;

import io.ccl.algorithms.schedule.Plan;
import io.ccl.internal.Buffer;
import org.jspecify.annotations.Nullable;

/** A plan with its buffers, which a prepared step keeps however the plan cache changes. */
public final class PlannedCollective {
  final CachedPlan plan;
  final @Nullable Buffer<?> in;
  final @Nullable Buffer<?> out;

  PlannedCollective(CachedPlan plan, @Nullable Buffer<?> in, @Nullable Buffer<?> out) {
    this.plan = plan;
    this.in = in;
    this.out = out;
  }

  /** Returns whether a backend's own library runs it whole, which is so on all ranks or none. */
  public boolean isNative() {
    return plan.plan() == null && !plan.copiesInput();
  }

  /** Returns the name of its algorithm, which is the same on all ranks. */
  public String algorithm() {
    Plan schedules = plan.plan();
    return schedules == null ? "native" : schedules.algorithm();
  }
}
