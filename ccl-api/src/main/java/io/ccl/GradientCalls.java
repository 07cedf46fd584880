package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.internal.Engine;
import io.ccl.internal.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Starts a {@link GradientReducer}'s calls, on its own communicator. They run in the order started.
 */
final class GradientCalls {
  private final Engine engine;
  private final CompositeOperations composites;
  private final ReduceOp op;
  private final boolean reduces;
  private final @Nullable Compressor compressor;

  /** Unless it {@code reduces}, it only prepares the buckets, which the caller reduces later. */
  GradientCalls(Engine engine, ReduceOp op, @Nullable Compressor compressor, boolean reduces) {
    this.reduces = reduces;
    this.engine = engine;
    this.composites = new CompositeOperations(engine, new Arguments(engine), false);
    this.op = op;
    this.compressor = compressor;
  }

  /** Starts to reduce a bucket. */
  Request reduce(BufferList members, @Nullable Buffer<?> residual) {
    return reduces ? start(reduction(members, residual)) : scale(List.of(), 1);
  }

  /**
   * Starts to clear a bucket's unused gradients, scale the bucket, and reduce it. The factor is
   * asked for once the earlier calls have ended, so it may depend on their results, and the caller
   * need not wait for the other ranks.
   */
  Request scaleAndReduce(
      BufferList members,
      List<Buffer<?>> unused,
      @Nullable Buffer<?> residual,
      DoubleSupplier factor) {
    Operation<@Nullable Void> reduction = reduction(members, residual);
    List<Buffer<?>> gradients = members.asList();
    List<Buffer<?>> written = new ArrayList<>(gradients);
    if (residual != null) {
      written.add(residual);
    }
    return start(
        Operation.<@Nullable Void>custom(
            () -> {
              scaleEach(unused, 0);
              scaleEach(gradients, factor.getAsDouble());
              return reduces ? engine.run(reduction) : null;
            },
            written,
            List.of()));
  }

  /** Starts to scale gradients on this rank alone. */
  Request scale(List<Buffer<?>> gradients, double factor) {
    return start(
        Operation.<@Nullable Void>custom(
            () -> {
              scaleEach(gradients, factor);
              return null;
            },
            gradients,
            List.of()));
  }

  private Request start(Operation<@Nullable Void> operation) {
    return new Request(engine.<@Nullable Void>submit(operation));
  }

  private void scaleEach(List<Buffer<?>> gradients, double factor) {
    gradients.forEach(gradient -> engine.scale(gradient, factor));
  }

  private Operation<@Nullable Void> reduction(BufferList members, @Nullable Buffer<?> residual) {
    return compressor == null || residual == null
        ? composites.bucketed(members, op)
        : composites.compressed(members, op, compressor, residual);
  }
}
