package io.ccl.runtime.composite;

import static java.util.Objects.requireNonNull;

import io.ccl.internal.Operation;
import io.ccl.runtime.collective.CallScope;
import org.jspecify.annotations.Nullable;

/** Passes each composite call, which is made of several collectives, to the class that runs it. */
public final class CompositeCalls {
  final UnevenCalls uneven;
  private final ScalarAllReduce scalar;
  private final LocatingAllReduce locating;
  private final BucketedCalls bucketed;
  private final ShardedAllReduce sharded;
  private final CompressedCalls compressed;

  public CompositeCalls(CallScope scope) {
    Signatures signatures = new Signatures(scope);
    this.uneven = new UnevenCalls(scope, signatures);
    this.scalar = new ScalarAllReduce(scope, signatures);
    this.locating = new LocatingAllReduce(scope, signatures);
    this.bucketed = new BucketedCalls(scope, signatures);
    this.sharded = new ShardedAllReduce(scope, signatures);
    this.compressed = new CompressedCalls(scope, signatures);
  }

  /** Returns the call's result, or null if it has none. Its buffers are checked and pinned. */
  @SuppressWarnings("NullAway") // Each kind has the arguments that its Javadoc names.
  public @Nullable Object run(Operation<?> call) {
    switch (call.kind) {
      case WITH_COUNTS -> uneven.run(call);
      case ALL_TO_ALL_WITH_COUNTS -> uneven.allToAll(call);
      case SCALAR -> call.bits = scalar.run(call.type, call.bits, call.op);
      case WITH_LOCATION -> locating.run(call.in, call.out, call.op);
      case BUCKETED -> bucketed.run(call.list, call.op, call.root);
      case SHARDED -> sharded.run(call.out, call.op, call.step);
      case COMPRESSED -> compressed.allReduce(call.list, call.op, call.compressor, call.out);
      case COMPRESSED_SHARDS -> compressed.run(call);
      default -> {
        return runForResult(call);
      }
    }
    return null;
  }

  private Object runForResult(Operation<?> call) {
    return switch (call.kind) {
      case GATHER_VARIABLE ->
          uneven.gatherVariable(call.collective, requireNonNull(call.in), call.root);
      case SCATTER_VARIABLE ->
          uneven.scatterVariable(requireNonNull(call.type), call.in, call.counts, call.root);
      case ALL_TO_ALL_VARIABLE ->
          uneven.allToAllVariable(requireNonNull(call.in), requireNonNull(call.counts));
      case BROADCAST_BYTES -> uneven.broadcastBytes(call.bytes, call.root);
      case ALL_GATHER_BYTES -> uneven.allGatherBytes(requireNonNull(call.bytes));
      default -> throw new IllegalArgumentException(call.kind + " is not a composite call");
    };
  }
}
