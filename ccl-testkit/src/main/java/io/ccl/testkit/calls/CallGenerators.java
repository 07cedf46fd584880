package io.ccl.testkit.calls;

import io.ccl.spi.Collective;
import io.ccl.testkit.data.Storage;
import io.ccl.testkit.data.Values;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.RandomDistribution;

/** Generators of calls. They shrink towards few ranks, few elements and plain layouts. */
public final class CallGenerators {
  private CallGenerators() {}

  /** Returns calls with blocks of up to about {@code 2^maxExponent} bytes. */
  public static Arbitrary<TestCall> of(
      List<Integer> ranks, List<TestOperation> operations, int maxExponent, Values... values) {
    return Combinators.combine(
            Arbitraries.of(ranks),
            operations(operations),
            sizes(maxExponent),
            upTo(ranks.getLast() - 1),
            layouts(),
            Arbitraries.of(values),
            Arbitraries.of(false, false, false, true),
            upTo(999))
        .as(
            (size, operation, bytes, root, layout, kind, async, seed) ->
                new TestCall(
                    size,
                    operation,
                    bytes.count(operation.type().byteSize()),
                    root,
                    layout,
                    kind,
                    async,
                    seed));
  }

  /** Returns sizes around the powers of two, where algorithms change and chunks and vectors end. */
  public static Arbitrary<Size> sizes(int maxExponent) {
    return Combinators.combine(upTo(maxExponent), Arbitraries.integers().between(-2, 19))
        .as(Size::new);
  }

  /** Returns uniformly distributed numbers from 0 to {@code most}, inclusive. */
  public static Arbitrary<Integer> upTo(int most) {
    return Arbitraries.integers().between(0, most).withDistribution(RandomDistribution.uniform());
  }

  public static Arbitrary<Boolean> flags() {
    return Arbitraries.of(false, true);
  }

  /** Picks each collective equally often, however many types and operators it takes. */
  private static Arbitrary<TestOperation> operations(List<TestOperation> operations) {
    List<Collective> collectives =
        operations.stream().map(TestOperation::collective).distinct().toList();
    List<List<TestOperation>> groups =
        collectives.stream()
            .map(each -> operations.stream().filter(one -> one.collective() == each).toList())
            .toList();
    return Combinators.combine(upTo(groups.size() - 1), upTo(operations.size() - 1))
        .as((group, index) -> groups.get(group).get(index % groups.get(group).size()));
  }

  private static Arbitrary<Layout> layouts() {
    return Combinators.combine(flags(), upTo(9), Arbitraries.of(Storage.class), flags())
        .as(Layout::new);
  }

  /** A length of {@code 2^exponent} bytes and a few elements more or less. */
  public record Size(int exponent, int extra) {
    public long count(int elementBytes) {
      return Math.max(0, (1L << exponent) / elementBytes + extra);
    }
  }
}
