package io.ccl.runtime.collective;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.Planner;
import io.ccl.algorithms.Shape;
import io.ccl.internal.Explained;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.spi.Collective;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankTransport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one communicator's collectives run on. */
public record CommunicatorContext(
    Membership membership,
    RankMemory memory,
    RankTransport transport,
    @Nullable NativeCollectives natives,
    Planner planner,
    boolean reproducible) {
  /**
   * Returns whether the backend's own library takes a call with equal blocks. Any thread may ask.
   */
  public boolean runsNatively(Shape shape) {
    ReduceOp op = shape.op();
    return natives != null
        && (op == null || (op.isBuiltIn() && !reproducible))
        && !planner.isForced(shape)
        && natives.accepts(shape.collective(), shape.type(), op, shape.count());
  }

  /** Says how a collective with equal blocks would run. Any thread may ask. */
  public Explained explain(Shape call) {
    // As in PlanCache, a call with no elements runs as a barrier.
    boolean empty = call.count() == 0 || call.collective() == Collective.BARRIER;
    Shape shape =
        empty ? new Shape(Collective.BARRIER, DataType.UINT8, null, 0, List.of(), 0, false) : call;
    var _ = memory.device(shape.type());
    Explained own = planner.explain(shape);
    return !empty && runsNatively(shape)
        ? new Explained("native", "the backend's own library runs it", own.micros())
        : own;
  }
}
