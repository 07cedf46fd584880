package io.ccl.runtime.composite;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.Collective;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs a compressed all-reduce: gets a codec, calls its {@code survey}, and runs the rounds. */
final class CompressedAllReduce {
  private final CallScope scope;
  private final Signatures signatures;
  private final @Nullable TiledValues[] valuesByType = new TiledValues[DataType.values().size()];
  private final @Nullable CachedCodec[] codecs = new CachedCodec[8];
  private int evictions;
  private @Nullable CompressedRounds rounds;

  private record CachedCodec(Compressor compressor, DataType<?> type, Compressor.Codec codec) {}

  CompressedAllReduce(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
  }

  void run(BufferList data, ReduceOp op, Compressor compressor, Buffer<?> residual) {
    signatures.begin("allReduceCompressed", data, op, nameOf(compressor));
    if (data.total() == 0) {
      // With nothing to send, ranks must still find out whether they agree on that.
      scope.run(Collective.BARRIER, null, 0, null, 0, 0, null, 0);
    } else {
      if (rounds == null) {
        rounds = new CompressedRounds(scope);
      }
      Compressor.Codec codec = codec(compressor, residual.type());
      TiledValues values = values(residual.type());
      try {
        values.attach(data, residual);
        codec.survey(values);
        rounds.run(values, codec, op == ReduceOp.AVG ? scope.size() : 1);
      } finally {
        values.detach();
      }
    }
    scope.end();
  }

  /**
   * If a user's compressor throws here, before the call has begun, the call still fails on all
   * ranks.
   */
  private String nameOf(Compressor compressor) {
    try {
      return Objects.requireNonNull(compressor.name(), "the compressor's name");
    } catch (Throwable e) {
      throw scope.abandon(e);
    }
  }

  private TiledValues values(DataType<?> type) {
    TiledValues values = valuesByType[type.code()];
    if (values == null) {
      values = new TiledValues(scope, type);
      valuesByType[type.code()] = values;
    }
    return values;
  }

  private Compressor.Codec codec(Compressor compressor, DataType<?> type) {
    for (CachedCodec cached : codecs) {
      if (cached != null && cached.type == type && cached.compressor.equals(compressor)) {
        return cached.codec;
      }
    }
    Compressor.Codec codec = Objects.requireNonNull(compressor.newCodec(type), "the new codec");
    codecs[evictions++ & (codecs.length - 1)] = new CachedCodec(compressor, type, codec);
    return codec;
  }
}
