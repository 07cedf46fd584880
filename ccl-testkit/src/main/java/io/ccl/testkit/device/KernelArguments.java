package io.ccl.testkit.device;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.testkit.calls.CallGenerators;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.Values;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/**
 * The arguments of one call of a device.
 *
 * @param targetOffset in elements, like {@code sourceOffset}
 * @param operands the number of operands for {@code fold}, and of ranks for {@code finish}
 */
record KernelArguments(
    DataType<?> type,
    ReduceOp op,
    Values values,
    long count,
    int targetOffset,
    int sourceOffset,
    int operands,
    int seed) {
  /**
   * Returns arguments whose count is {@code least} plus up to about {@code 2^maxExponent} bytes'
   * worth of elements.
   */
  static Arbitrary<KernelArguments> any(
      DataType<?> type, ReduceOp op, Values values, int least, int maxExponent) {
    return Combinators.combine(
            CallGenerators.sizes(maxExponent),
            CallGenerators.upTo(9),
            CallGenerators.upTo(9),
            CallGenerators.upTo(7),
            CallGenerators.upTo(999))
        .as(
            (size, target, source, more, seed) ->
                new KernelArguments(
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
