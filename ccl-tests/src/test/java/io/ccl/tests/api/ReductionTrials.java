package io.ccl.tests.api;

import static io.ccl.tests.api.Numbers.block;
import static io.ccl.tests.api.Numbers.fold;
import static io.ccl.tests.api.Numbers.offset;
import static io.ccl.tests.api.TrialContext.expect;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.ReduceOp;
import io.ccl.ShardStep;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;

/** Trials of scalar, located, bucketed, sharded, scaled and user-defined reductions. */
final class ReductionTrials {
  private ReductionTrials() {}

  static void scalars(TrialContext context) {
    Communicator world = context.world;
    long[] all = context.shared.longs(context.size).toArray();
    long mine = all[context.rank];
    long sum = Arrays.stream(all).sum();
    long wide =
        context.result(
            () -> world.allReduce(mine, ReduceOp.SUM),
            () -> world.async().allReduce(mine, ReduceOp.SUM));
    assertEquals(sum, wide);
    int narrow =
        context.result(
            () -> world.allReduce((int) mine, ReduceOp.SUM),
            () -> world.async().allReduce((int) mine, ReduceOp.SUM));
    assertEquals((int) sum, narrow);
    float least =
        context.result(
            () -> world.allReduce((float) mine, ReduceOp.MIN),
            () -> world.async().allReduce((float) mine, ReduceOp.MIN));
    assertEquals((float) Arrays.stream(all).min().orElseThrow(), least);
    double most =
        context.result(
            () -> world.allReduce((double) mine, ReduceOp.MAX),
            () -> world.async().allReduce((double) mine, ReduceOp.MAX));
    assertEquals((double) Arrays.stream(all).max().orElseThrow(), most);
  }

  static <T> void location(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    ReduceOp op = context.oneOf(List.of(ReduceOp.MIN, ReduceOp.MAX));
    List<Double> pool =
        type.isFloatingPoint()
            ? List.of(0.0, -0.0, 0.0, -0.0, 1.0, -1.0, Double.NaN, Double.NEGATIVE_INFINITY)
            : List.of(0.0, 1.0, 2.0, 100.0);
    int count = context.count();
    double[][] values = new double[context.size][count];
    double[][] places = new double[context.size][count];
    for (int rank = 0; rank < context.size; rank++) {
      Arrays.setAll(values[rank], _ -> context.oneOf(pool));
      Arrays.setAll(places[rank], _ -> context.shared.nextLong(-1L << 40, 1L << 40));
    }
    double[] best = fold(type, op, values);
    double[] where = new double[count];
    Arrays.fill(where, Double.MAX_VALUE);
    for (int rank = 0; rank < context.size; rank++) {
      for (int i = 0; i < count; i++) {
        if (Double.compare(values[rank][i], best[i]) == 0) {
          where[i] = Math.min(where[i], places[rank][i]);
        }
      }
    }
    DeviceBuffer<T> data = context.buffer(type, values[context.rank]);
    DeviceBuffer<Long> locations = context.buffer(DataType.INT64, places[context.rank]);
    context.call(
        () -> world.allReduceWithLocation(data, locations, op),
        () -> world.async().allReduceWithLocation(data, locations, op));
    expect(best, data);
    expect(where, locations);
  }

  static <T> void bucketed(TrialContext context, DataType<T> type) {
    long[] counts =
        IntStream.range(0, context.oneOf(List.of(0, 1, 2, 7, 40)))
            .mapToLong(_ -> context.count())
            .toArray();
    bucketed(
        context, type, counts, context.smallByRank(offset(counts, counts.length)), context.op());
  }

  static <T> void sharded(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    int count = context.count();
    double[][] inputs = context.smallByRank(count);
    ReduceOp op = context.op();
    double[] reduced = fold(type, op, inputs);
    DeviceBuffer<T> data = context.buffer(type, inputs[context.rank]);
    context.call(
        () -> world.allReduceSharded(data, op), () -> world.async().allReduceSharded(data, op));
    expect(reduced, data);

    long[] shards = new long[context.size];
    IntStream.range(0, count).forEach(i -> shards[i % context.size]++);
    assertArrayEquals(shards, world.shardCounts(count));
    double[] stepped = context.small(count);
    AtomicInteger steps = new AtomicInteger();
    ShardStep<T> step =
        (shard, start) -> {
          steps.incrementAndGet();
          assertEquals(offset(shards, context.rank), start);
          expect(block(reduced, shards, context.rank), shard);
          assertEquals(count, world.allReduce(shard.count(), ReduceOp.SUM));
          try (var all = world.allGatherVariable(shard)) {
            expect(reduced, all.data());
          }
          Numbers.write(shard, block(stepped, shards, context.rank));
        };
    Numbers.write(data, inputs[context.rank]);
    context.call(
        () -> world.allReduceSharded(data, op, step),
        () -> world.async().allReduceSharded(data, op, step));
    assertEquals(1, steps.get());
    expect(stepped, data);
  }

  /**
   * Ranks mark gradients ready in different orders, with another collective during the backward
   * pass.
   */
  static <T> void reducer(TrialContext context, DataType<T> type) {
    long[] counts = context.shared.longs(context.shared.nextInt(1, 12), 0, 3000).toArray();
    List<DeviceBuffer<T>> gradients =
        Arrays.stream(counts).mapToObj(count -> context.output(type, count)).toList();
    ReduceOp op = context.op();
    List<Integer> order = new ArrayList<>(IntStream.range(0, counts.length).boxed().toList());
    try (GradientReducer reducer =
        GradientReducer.builder(context.world, gradients)
            .op(op)
            .bucketBytes(context.oneOf(List.of(1, 5000, 1 << 20)))
            .build()) {
      for (int step = 0; step < 3; step++) {
        double[][] inputs = context.smallByRank(offset(counts, counts.length));
        Collections.shuffle(order, context.own);
        for (int index : order) {
          Numbers.write(gradients.get(index), block(inputs[context.rank], counts, index));
          reducer.markReady(index);
          if (index == 0) {
            assertEquals(context.size, context.world.allReduce(1, ReduceOp.SUM));
          }
        }
        reducer.finish();
        expectAll(fold(type, op, inputs), counts, gradients);
      }
    }
  }

  /** The operators are neither commutative nor associative, so only rank order gives the result. */
  static void userOperator(TrialContext context) {
    userOperator(
        context,
        DataType.INT32,
        ReduceOp.ofIntegers("horner", (a, b) -> 3 * a + b),
        (a, b) -> 3 * a + b);
    userOperator(
        context,
        DataType.FLOAT64,
        ReduceOp.ofFloatingPoint("halve", (a, b) -> a / 2 - b),
        (a, b) -> a / 2 - b);
    userOperator(
        context, DataType.UINT8, ReduceOp.ofIntegers("most", Math::max).commutative(), Math::max);
  }

  static <T> void scaledSum(TrialContext context, DataType<T> type) {
    ReduceOp op = ReduceOp.scaledSum(context.shared.nextDouble(0.01, 3));
    everyReduction(context, type, op, context.smallByRank(context.count()));
  }

  static <T> void leftFold(TrialContext context, DataType<T> type) {
    ReduceOp op = context.oneOf(List.of(ReduceOp.SUM, ReduceOp.AVG, ReduceOp.scaledSum(0.3)));
    double[][] inputs =
        context.orderSensitiveByRank(type, context.count() * context.oneOf(List.of(1, 1, 5)));
    everyReduction(context, type, op, inputs);
    DeviceBuffer<T> data = context.buffer(type, inputs[context.rank]);
    context.world.scan(data, ReduceOp.SUM);
    expect(fold(type, ReduceOp.SUM, Arrays.copyOf(inputs, context.rank + 1)), data);
  }

  private static <T> void everyReduction(
      TrialContext context, DataType<T> type, ReduceOp op, double[][] inputs) {
    double[] reduced = fold(type, op, inputs);
    expectOfEveryForm(context, type, op, inputs[context.rank], reduced);
    int cut = context.shared.nextInt(reduced.length + 1);
    bucketed(context, type, new long[] {cut / 3, reduced.length - cut, cut - cut / 3}, inputs, op);
  }

  private static <T> void expectOfEveryForm(
      TrialContext context, DataType<T> type, ReduceOp op, double[] mine, double[] reduced) {
    Communicator world = context.world;
    DeviceBuffer<T> in = context.buffer(type, mine);
    DeviceBuffer<T> out = context.output(type, mine.length);
    context.call(() -> world.allReduce(in, out, op), () -> world.async().allReduce(in, out, op));
    expect(reduced, out);
    int root = context.root();
    DeviceBuffer<T> data = context.buffer(type, mine);
    context.call(() -> world.reduce(data, op, root), () -> world.async().reduce(data, op, root));
    expect(context.rank == root ? reduced : mine, data);
    world.allReduceSharded(in, op);
    expect(reduced, in);
  }

  private static <T> void userOperator(
      TrialContext context, DataType<T> type, ReduceOp op, DoubleBinaryOperator oracle) {
    double[][] inputs = context.smallByRank(context.count());
    double[][] prefixes = inputs.clone();
    for (int rank = 1; rank < context.size; rank++) {
      double[] left = prefixes[rank - 1];
      double[] right = inputs[rank];
      prefixes[rank] =
          IntStream.range(0, left.length)
              .mapToDouble(i -> oracle.applyAsDouble(left[i], right[i]))
              .toArray();
    }
    expectOfEveryForm(context, type, op, inputs[context.rank], prefixes[context.size - 1]);
    DeviceBuffer<T> data = context.buffer(type, inputs[context.rank]);
    context.call(() -> context.world.scan(data, op), () -> context.world.async().scan(data, op));
    expect(prefixes[context.rank], data);
  }

  private static <T> void bucketed(
      TrialContext context, DataType<T> type, long[] counts, double[][] inputs, ReduceOp op) {
    List<DeviceBuffer<T>> buffers = anyList(context);
    for (int i = 0; i < counts.length; i++) {
      buffers.add(context.buffer(type, block(inputs[context.rank], counts, i)));
    }
    context.call(
        () -> context.world.allReduceBucketed(buffers, op),
        () -> context.world.async().allReduceBucketed(buffers, op));
    expectAll(fold(type, op, inputs), counts, buffers);
  }

  @SuppressWarnings("JdkObsolete") // A list without random access takes another path.
  private static <V> List<V> anyList(TrialContext context) {
    return context.own.nextBoolean() ? new ArrayList<>() : new LinkedList<>();
  }

  static void expectAll(double[] whole, long[] counts, List<? extends DeviceBuffer<?>> buffers) {
    for (int i = 0; i < counts.length; i++) {
      expect(block(whole, counts, i), buffers.get(i));
    }
  }
}
