package io.ccl.runtime.composite;

import static java.util.Objects.requireNonNull;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.internal.Operation;
import io.ccl.internal.TwoPhaseCompressor;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs the compressed calls: gets a codec, and gives it to the pipeline that the call needs. */
final class CompressedCalls {
  private final CallScope scope;
  private final Signatures signatures;
  private final @Nullable Pipelines[] pipelinesByType = new Pipelines[DataType.values().size()];
  private final @Nullable CachedCodec[] codecs = new CachedCodec[8];
  private int evictions;

  private record CachedCodec(Compressor compressor, DataType<?> type, Compressor.Codec codec) {}

  private static final class Pipelines {
    final TiledValues values;
    @Nullable CompressedRounds rounds;
    @Nullable CompressedShards shards;

    Pipelines(TiledValues values) {
      this.values = values;
    }
  }

  CompressedCalls(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
  }

  void allReduce(BufferList data, ReduceOp op, Compressor compressor, Buffer<?> residual) {
    signatures.begin("allReduceCompressed", data, op, nameOf(compressor));
    run(Collective.ALL_REDUCE, residual.type(), data, data, op, compressor, residual);
  }

  /** Runs a reduce-scatter or an all-gather. */
  void run(Operation<?> call) {
    Buffer<?> in = requireNonNull(call.in);
    Compressor compressor = requireNonNull(call.compressor);
    signatures.begin(
        call.collective == Collective.ALL_GATHER
            ? "allGatherCompressed"
            : "reduceScatterCompressed",
        in.type(),
        call.op,
        call.count,
        CallSignature.NONE,
        nameOf(compressor));
    run(
        call.collective,
        in.type(),
        new BufferList(List.of(in)),
        new BufferList(List.of(requireNonNull(call.out))),
        call.op,
        compressor,
        call.list == null ? null : call.list.get(0));
  }

  private void run(
      Collective collective,
      DataType<?> type,
      BufferList in,
      BufferList out,
      @Nullable ReduceOp op,
      Compressor compressor,
      @Nullable Buffer<?> residual) {
    if (in.total() == 0) {
      // With nothing to send, ranks must still find out whether they agree on that.
      scope.run(Collective.BARRIER, null, 0, null, 0, 0, null, 0);
    } else {
      Pipelines pipelines = pipelines(type);
      try {
        pipelines.values.attach(in, out, residual);
        run(pipelines, collective, compressor, op == ReduceOp.AVG ? scope.size() : 1);
      } finally {
        pipelines.values.detach();
      }
    }
    scope.end();
  }

  private void run(Pipelines pipelines, Collective collective, Compressor compressor, int divisor) {
    Compressor.Codec codec = codec(compressor, pipelines.values.type());
    if (collective == Collective.ALL_REDUCE && !(compressor instanceof TwoPhaseCompressor)) {
      if (pipelines.rounds == null) {
        pipelines.rounds = new CompressedRounds(scope, pipelines.values, codec);
      }
      pipelines.rounds.run(codec, divisor);
    } else {
      if (pipelines.shards == null) {
        pipelines.shards = new CompressedShards(scope, pipelines.values);
      }
      boolean onlyBetweenHosts =
          compressor instanceof TwoPhaseCompressor it && it.onlyBetweenHosts();
      pipelines.shards.run(collective, codec, onlyBetweenHosts, divisor);
    }
  }

  /**
   * If a user's compressor throws here, before the call has begun, the call still fails on all
   * ranks.
   */
  private String nameOf(Compressor compressor) {
    try {
      return requireNonNull(compressor.name(), "the compressor's name");
    } catch (Throwable e) {
      throw scope.abandon(e);
    }
  }

  private Pipelines pipelines(DataType<?> type) {
    Pipelines pipelines = pipelinesByType[type.code()];
    if (pipelines == null) {
      pipelines = new Pipelines(new TiledValues(scope, type));
      pipelinesByType[type.code()] = pipelines;
    }
    return pipelines;
  }

  private Compressor.Codec codec(Compressor compressor, DataType<?> type) {
    for (CachedCodec cached : codecs) {
      if (cached != null && cached.type == type && cached.compressor.equals(compressor)) {
        return cached.codec;
      }
    }
    Compressor.Codec codec = requireNonNull(compressor.newCodec(type), "the new codec");
    codecs[evictions++ & (codecs.length - 1)] = new CachedCodec(compressor, type, codec);
    return codec;
  }
}
