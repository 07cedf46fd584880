package io.ccl.testkit.device;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.testkit.calls.Calls;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.Values;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/**
 * The arguments of one call of a device.
 *
 * @param targetOffset in elements, as is the other
 * @param operands how many a fold has, or how many ranks a last step divides by
 */
record Launch(
    DataType<?> type,
    ReduceOp op,
    Values values,
    long count,
    int targetOffset,
    int sourceOffset,
    int operands,
    int seed) {
  /**
   * Returns launches of at least {@code least} elements and about {@code 2^maxExponent} bytes more.
   */
  static Arbitrary<Launch> any(
      DataType<?> type, ReduceOp op, Values values, int least, int maxExponent) {
    return Combinators.combine(
            Calls.sizes(maxExponent), Calls.upTo(9), Calls.upTo(9), Calls.upTo(7), Calls.upTo(999))
        .as(
            (size, target, source, more, seed) ->
                new Launch(
                    type,
                    op,
                    values,
                    least + size.count(type.byteSize()),
                    target,
                    source,
                    2 + more,
                    seed));
  }

  Data data(int ranks) {
    return new Data(type, op, values, ranks, seed);
  }
}
