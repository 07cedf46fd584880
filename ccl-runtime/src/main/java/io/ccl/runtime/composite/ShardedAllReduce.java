package io.ccl.runtime.composite;

import io.ccl.ReduceOp;
import io.ccl.ShardStep;
import io.ccl.internal.Buffer;
import io.ccl.internal.Shards;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import org.jspecify.annotations.Nullable;

/** A reduce-scatter and an all-gather in place, as two numbered calls if a step comes between. */
final class ShardedAllReduce {
  private final CallScope scope;
  private final Signatures signatures;
  private final long[] counts;

  ShardedAllReduce(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
    this.counts = new long[scope.size()];
  }

  @SuppressWarnings("unchecked") // The API took the buffer and the step with the same T.
  <T> void run(Buffer<T> data, ReduceOp op, @Nullable ShardStep<?> step) {
    long count = data.count();
    int rank = scope.rank();
    int size = scope.size();
    long offset = Shards.offset(count, rank, size);
    begin(data, op, step == null ? "" : "before the step");
    if (count > 0 && count < size) {
      // Ranks with empty shards would otherwise take the step before the count is agreed.
      scope.run(Collective.BARRIER, null, 0, null, 0, 0, null, 0);
    }
    phase(Collective.REDUCE_SCATTER, data, 0, offset, op);
    if (step != null) {
      scope.end();
      try {
        ((ShardStep<T>) step).apply(data.slice(offset, Shards.count(count, rank, size)), offset);
        scope.checkNoneLeftPending(data);
      } catch (Throwable e) {
        // The peers are waiting in the second numbered call, so the failure is recorded in it.
        try {
          begin(data, op, "after the step");
        } catch (RuntimeException alreadyFailed) {
          throw e;
        }
        throw scope.abandon(e);
      }
      begin(data, op, "after the step");
    }
    phase(Collective.ALL_GATHER, data, offset, 0, null);
    scope.end();
  }

  private void begin(Buffer<?> data, ReduceOp op, String phase) {
    signatures.begin("allReduceSharded", data.type(), op, data.count(), CallSignature.NONE, phase);
  }

  private void phase(
      Collective collective, Buffer<?> data, long inOffset, long outOffset, @Nullable ReduceOp op) {
    int size = counts.length;
    if (data.count() % size == 0) {
      scope.run(collective, data, inOffset, data, outOffset, data.count() / size, op, 0);
    } else {
      for (int rank = 0; rank < size; rank++) {
        counts[rank] = Shards.count(data.count(), rank, size);
      }
      scope.runUneven(collective, data, inOffset, data, outOffset, counts, op, 0);
    }
  }
}
