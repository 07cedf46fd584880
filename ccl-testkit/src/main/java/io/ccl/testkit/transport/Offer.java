package io.ccl.testkit.transport;

import io.ccl.spi.Lane;
import io.ccl.testkit.calls.CallGenerators;
import io.ccl.testkit.data.Storage;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.RandomDistribution;

/** A range of bytes that one rank passes to {@code trySend} for another. */
record Offer(int from, int to, Lane lane, int bytes, int offset, Storage storage) {
  /** Returns an offer whose source is the start of a Java array. */
  static Offer plain(int from, int to, Lane lane, int bytes) {
    return new Offer(from, to, lane, bytes, 0, Storage.ARRAY);
  }

  /**
   * Returns lists of offers among {@code ranks} ranks, each of up to about {@code 2^maxExponent}
   * bytes.
   */
  static Arbitrary<List<Offer>> lists(int ranks, int maxExponent) {
    return Combinators.combine(
            CallGenerators.upTo(ranks - 1),
            CallGenerators.upTo(ranks - 2),
            Arbitraries.of(Lane.class),
            CallGenerators.sizes(maxExponent),
            CallGenerators.upTo(70),
            Arbitraries.of(Storage.class))
        .as(
            (from, skip, lane, size, offset, storage) ->
                new Offer(
                    from,
                    (from + 1 + skip) % ranks,
                    lane,
                    (int) Math.max(1, size.count(1)),
                    offset,
                    storage))
        .list()
        .ofMinSize(1)
        .ofMaxSize(24)
        .withSizeDistribution(RandomDistribution.uniform());
  }

  Offer plain() {
    return plain(from, to, lane, bytes);
  }

  @Override
  public String toString() {
    return "%d to %d on %s: %d bytes at %d of %s".formatted(from, to, lane, bytes, offset, storage);
  }
}
