package io.ccl.runtime.composite;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.ShardStep;
import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.internal.Composites;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.Collective;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Takes the communicator around each call that is made of several collectives. Calls that promise
 * to make no garbage spell that out, rather than pass a lambda to {@link #inScope}.
 */
public final class CompositeCalls implements Composites {
  private final CallScope scope;
  private final UnevenCalls uneven;
  private final ScalarAllReduce scalar;
  private final LocatingAllReduce locating;
  private final BucketedAllReduce bucketed;
  private final ShardedAllReduce sharded;
  private final CompressedAllReduce compressed;

  /** The scope must already know its rank and size. */
  public CompositeCalls(CallScope scope) {
    this.scope = scope;
    Signatures signatures = new Signatures(scope);
    this.uneven = new UnevenCalls(scope, signatures);
    this.scalar = new ScalarAllReduce(scope, signatures);
    this.locating = new LocatingAllReduce(scope, signatures);
    this.bucketed = new BucketedAllReduce(scope, signatures);
    this.sharded = new ShardedAllReduce(scope, signatures);
    this.compressed = new CompressedAllReduce(scope, signatures);
  }

  @Override
  public void uneven(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long @Nullable [] counts,
      @Nullable ReduceOp op,
      int root) {
    checkFree(in, false);
    checkFree(out, true);
    scope.enter();
    try {
      uneven.run(collective, in, out, counts, op, root);
    } catch (Throwable e) {
      throw scope.failed(e);
    } finally {
      scope.exit();
    }
  }

  @Override
  public void allToAll(Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts) {
    checkFree(in, false);
    checkFree(out, true);
    scope.enter();
    try {
      uneven.allToAll(in, sendCounts, out, receiveCounts);
    } catch (Throwable e) {
      throw scope.failed(e);
    } finally {
      scope.exit();
    }
  }

  @Override
  public <T> Arrived<T> allGatherVariable(Buffer<T> in) {
    checkFree(in, false);
    return inScope(() -> uneven.gatherVariable(Collective.ALL_GATHER, in, 0));
  }

  @Override
  public <T> Arrived<T> gatherVariable(Buffer<T> in, int root) {
    checkFree(in, false);
    return inScope(() -> uneven.gatherVariable(Collective.GATHER, in, root));
  }

  @Override
  public <T> Arrived<T> scatterVariable(
      DataType<T> type, @Nullable Buffer<T> in, long @Nullable [] counts, int root) {
    checkFree(in, false);
    return inScope(() -> uneven.scatterVariable(type, in, counts, root));
  }

  @Override
  public <T> Arrived<T> allToAllVariable(Buffer<T> in, long[] sendCounts) {
    checkFree(in, false);
    return inScope(() -> uneven.allToAllVariable(in, sendCounts));
  }

  @Override
  public byte[] broadcastBytes(byte @Nullable [] data, int root) {
    return inScope(() -> uneven.broadcastBytes(data, root));
  }

  @Override
  public List<byte[]> allGatherBytes(byte[] data) {
    return inScope(() -> uneven.allGatherBytes(data));
  }

  @Override
  public long allReduceScalar(DataType<?> type, long bits, ReduceOp op) {
    scope.enter();
    try {
      return scalar.run(type, bits, op);
    } catch (Throwable e) {
      throw scope.failed(e);
    } finally {
      scope.exit();
    }
  }

  @Override
  public void allReduceWithLocation(Buffer<?> values, Buffer<Long> locations, ReduceOp op) {
    checkFree(values, true);
    checkFree(locations, true);
    scope.enter();
    try {
      locating.run(values, locations, op);
    } catch (Throwable e) {
      throw scope.failed(e);
    } finally {
      scope.exit();
    }
  }

  @Override
  public void allReduceBucketed(BufferList buffers, ReduceOp op) {
    checkFree(buffers);
    scope.enter();
    try {
      bucketed.run(buffers, op);
    } catch (Throwable e) {
      throw scope.failed(e);
    } finally {
      scope.exit();
    }
  }

  @Override
  public <T> void allReduceSharded(Buffer<T> data, ReduceOp op, @Nullable ShardStep<T> step) {
    checkFree(data, true);
    scope.enter();
    try {
      sharded.run(data, op, step);
    } catch (Throwable e) {
      throw scope.failed(e);
    } finally {
      scope.exit();
    }
  }

  @Override
  public void allReduceCompressed(
      BufferList data, ReduceOp op, Compressor compressor, Buffer<?> residual) {
    checkFree(data);
    checkFree(residual, true);
    scope.enter();
    try {
      compressed.run(data, op, compressor, residual);
    } catch (Throwable e) {
      throw scope.failed(e);
    } finally {
      scope.exit();
    }
  }

  private void checkFree(@Nullable Buffer<?> buffer, boolean written) {
    if (buffer != null) {
      scope.checkFree(buffer, written);
    }
  }

  private void checkFree(BufferList written) {
    for (int i = 0; i < written.size(); i++) {
      scope.checkFree(written.get(i), true);
    }
  }

  private <V> V inScope(Supplier<V> call) {
    scope.enter();
    try {
      return call.get();
    } catch (Throwable e) {
      RuntimeException failure = scope.failed(e);
      uneven.discardResult();
      throw failure;
    } finally {
      scope.exit();
    }
  }
}
