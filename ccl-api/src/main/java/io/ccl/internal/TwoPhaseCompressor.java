package io.ccl.internal;

import io.ccl.Compressor;
import io.ccl.DataType;

/** What {@link Compressor#bothPhases} and {@link Compressor#betweenHosts} return. */
public record TwoPhaseCompressor(Compressor inner, boolean onlyBetweenHosts, String name)
    implements Compressor {
  public static TwoPhaseCompressor of(Compressor compressor, boolean onlyBetweenHosts) {
    if (compressor instanceof TwoPhaseCompressor wrapped) {
      return of(wrapped.inner, onlyBetweenHosts || wrapped.onlyBetweenHosts);
    }
    String mode = onlyBetweenHosts ? "betweenHosts(" : "bothPhases(";
    return new TwoPhaseCompressor(compressor, onlyBetweenHosts, mode + compressor.name() + ")");
  }

  @Override
  public Codec newCodec(DataType<?> type) {
    return inner.newCodec(type);
  }

  @Override
  public String toString() {
    return name;
  }
}
