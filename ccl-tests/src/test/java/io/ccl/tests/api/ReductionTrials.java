package io.ccl.tests.api;

import static io.ccl.tests.api.Draw.expect;
import static io.ccl.tests.api.Numbers.block;
import static io.ccl.tests.api.Numbers.fold;
import static io.ccl.tests.api.Numbers.offset;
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

/** Trials of the reductions beyond the plain ones. */
final class ReductionTrials {
  private ReductionTrials() {}

  static void scalars(Draw draw) {
    Communicator world = draw.world;
    long[] all = draw.shared.longs(draw.size).toArray();
    long mine = all[draw.rank];
    long sum = Arrays.stream(all).sum();
    long wide =
        draw.result(
            () -> world.allReduce(mine, ReduceOp.SUM),
            () -> world.async().allReduce(mine, ReduceOp.SUM));
    assertEquals(sum, wide);
    int narrow =
        draw.result(
            () -> world.allReduce((int) mine, ReduceOp.SUM),
            () -> world.async().allReduce((int) mine, ReduceOp.SUM));
    assertEquals((int) sum, narrow);
    float least =
        draw.result(
            () -> world.allReduce((float) mine, ReduceOp.MIN),
            () -> world.async().allReduce((float) mine, ReduceOp.MIN));
    assertEquals((float) Arrays.stream(all).min().orElseThrow(), least);
    double most =
        draw.result(
            () -> world.allReduce((double) mine, ReduceOp.MAX),
            () -> world.async().allReduce((double) mine, ReduceOp.MAX));
    assertEquals((double) Arrays.stream(all).max().orElseThrow(), most);
  }

  static <T> void location(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    ReduceOp op = draw.oneOf(List.of(ReduceOp.MIN, ReduceOp.MAX));
    List<Double> pool =
        type.isFloatingPoint()
            ? List.of(0.0, -0.0, 0.0, -0.0, 1.0, -1.0, Double.NaN, Double.NEGATIVE_INFINITY)
            : List.of(0.0, 1.0, 2.0, 100.0);
    int count = draw.count();
    double[][] values = new double[draw.size][count];
    double[][] places = new double[draw.size][count];
    for (int rank = 0; rank < draw.size; rank++) {
      Arrays.setAll(values[rank], _ -> draw.oneOf(pool));
      Arrays.setAll(places[rank], _ -> draw.shared.nextLong(-1L << 40, 1L << 40));
    }
    double[] best = fold(type, op, values);
    double[] where = new double[count];
    Arrays.fill(where, Double.MAX_VALUE);
    for (int rank = 0; rank < draw.size; rank++) {
      for (int i = 0; i < count; i++) {
        if (Double.compare(values[rank][i], best[i]) == 0) {
          where[i] = Math.min(where[i], places[rank][i]);
        }
      }
    }
    DeviceBuffer<T> data = draw.buffer(type, values[draw.rank]);
    DeviceBuffer<Long> locations = draw.buffer(DataType.INT64, places[draw.rank]);
    draw.call(
        () -> world.allReduceWithLocation(data, locations, op),
        () -> world.async().allReduceWithLocation(data, locations, op));
    expect(best, data);
    expect(where, locations);
  }

  static <T> void bucketed(Draw draw, DataType<T> type) {
    long[] counts =
        IntStream.range(0, draw.oneOf(List.of(0, 1, 2, 7, 40)))
            .mapToLong(_ -> draw.count())
            .toArray();
    bucketed(draw, type, counts, draw.smallByRank(offset(counts, counts.length)), draw.op());
  }

  static <T> void sharded(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    int count = draw.count();
    double[][] inputs = draw.smallByRank(count);
    ReduceOp op = draw.op();
    double[] reduced = fold(type, op, inputs);
    DeviceBuffer<T> data = draw.buffer(type, inputs[draw.rank]);
    draw.call(
        () -> world.allReduceSharded(data, op), () -> world.async().allReduceSharded(data, op));
    expect(reduced, data);

    long[] shards = new long[draw.size];
    IntStream.range(0, count).forEach(i -> shards[i % draw.size]++);
    assertArrayEquals(shards, world.shardCounts(count));
    double[] stepped = draw.small(count);
    AtomicInteger steps = new AtomicInteger();
    ShardStep<T> step =
        (shard, start) -> {
          steps.incrementAndGet();
          assertEquals(offset(shards, draw.rank), start);
          expect(block(reduced, shards, draw.rank), shard);
          assertEquals(count, world.allReduce(shard.count(), ReduceOp.SUM));
          try (var all = world.allGatherVariable(shard)) {
            expect(reduced, all.data());
          }
          Numbers.write(shard, block(stepped, shards, draw.rank));
        };
    Numbers.write(data, inputs[draw.rank]);
    draw.call(
        () -> world.allReduceSharded(data, op, step),
        () -> world.async().allReduceSharded(data, op, step));
    assertEquals(1, steps.get());
    expect(stepped, data);
  }

  /** Ranks mark in different orders, with another collective in the middle of the backward pass. */
  static <T> void reducer(Draw draw, DataType<T> type) {
    long[] counts = draw.shared.longs(draw.shared.nextInt(1, 12), 0, 3000).toArray();
    List<DeviceBuffer<T>> gradients =
        Arrays.stream(counts).mapToObj(count -> draw.output(type, count)).toList();
    ReduceOp op = draw.op();
    List<Integer> order = new ArrayList<>(IntStream.range(0, counts.length).boxed().toList());
    try (GradientReducer reducer =
        GradientReducer.builder(draw.world, gradients)
            .op(op)
            .bucketBytes(draw.oneOf(List.of(1, 5000, 1 << 20)))
            .build()) {
      for (int step = 0; step < 3; step++) {
        double[][] inputs = draw.smallByRank(offset(counts, counts.length));
        Collections.shuffle(order, draw.own);
        for (int index : order) {
          Numbers.write(gradients.get(index), block(inputs[draw.rank], counts, index));
          reducer.markReady(index);
          if (index == 0) {
            assertEquals(draw.size, draw.world.allReduce(1, ReduceOp.SUM));
          }
        }
        reducer.finish();
        expectAll(fold(type, op, inputs), counts, gradients);
      }
    }
  }

  /** The operators are neither commutative nor associative, so only rank order gives the result. */
  static void userOperator(Draw draw) {
    userOperator(
        draw,
        DataType.INT32,
        ReduceOp.ofIntegers("horner", (a, b) -> 3 * a + b),
        (a, b) -> 3 * a + b);
    userOperator(
        draw,
        DataType.FLOAT64,
        ReduceOp.ofFloatingPoint("halve", (a, b) -> a / 2 - b),
        (a, b) -> a / 2 - b);
    userOperator(
        draw, DataType.UINT8, ReduceOp.ofIntegers("most", Math::max).commutative(), Math::max);
  }

  static <T> void scaledSum(Draw draw, DataType<T> type) {
    ReduceOp op = ReduceOp.scaledSum(draw.shared.nextDouble(0.01, 3));
    everyReduction(draw, type, op, draw.smallByRank(draw.count()));
  }

  static <T> void leftFold(Draw draw, DataType<T> type) {
    ReduceOp op = draw.oneOf(List.of(ReduceOp.SUM, ReduceOp.AVG, ReduceOp.scaledSum(0.3)));
    double[][] inputs = draw.roughByRank(type, draw.count() * draw.oneOf(List.of(1, 1, 5)));
    everyReduction(draw, type, op, inputs);
    DeviceBuffer<T> data = draw.buffer(type, inputs[draw.rank]);
    draw.world.scan(data, ReduceOp.SUM);
    expect(fold(type, ReduceOp.SUM, Arrays.copyOf(inputs, draw.rank + 1)), data);
  }

  private static <T> void everyReduction(
      Draw draw, DataType<T> type, ReduceOp op, double[][] inputs) {
    double[] reduced = fold(type, op, inputs);
    expectOfEveryForm(draw, type, op, inputs[draw.rank], reduced);
    int cut = draw.shared.nextInt(reduced.length + 1);
    bucketed(draw, type, new long[] {cut / 3, reduced.length - cut, cut - cut / 3}, inputs, op);
  }

  private static <T> void expectOfEveryForm(
      Draw draw, DataType<T> type, ReduceOp op, double[] mine, double[] reduced) {
    Communicator world = draw.world;
    DeviceBuffer<T> in = draw.buffer(type, mine);
    DeviceBuffer<T> out = draw.output(type, mine.length);
    draw.call(() -> world.allReduce(in, out, op), () -> world.async().allReduce(in, out, op));
    expect(reduced, out);
    int root = draw.root();
    DeviceBuffer<T> data = draw.buffer(type, mine);
    draw.call(() -> world.reduce(data, op, root), () -> world.async().reduce(data, op, root));
    expect(draw.rank == root ? reduced : mine, data);
    world.allReduceSharded(in, op);
    expect(reduced, in);
  }

  private static <T> void userOperator(
      Draw draw, DataType<T> type, ReduceOp op, DoubleBinaryOperator oracle) {
    double[][] inputs = draw.smallByRank(draw.count());
    double[][] prefixes = inputs.clone();
    for (int rank = 1; rank < draw.size; rank++) {
      double[] left = prefixes[rank - 1];
      double[] right = inputs[rank];
      prefixes[rank] =
          IntStream.range(0, left.length)
              .mapToDouble(i -> oracle.applyAsDouble(left[i], right[i]))
              .toArray();
    }
    expectOfEveryForm(draw, type, op, inputs[draw.rank], prefixes[draw.size - 1]);
    DeviceBuffer<T> data = draw.buffer(type, inputs[draw.rank]);
    draw.call(() -> draw.world.scan(data, op), () -> draw.world.async().scan(data, op));
    expect(prefixes[draw.rank], data);
  }

  private static <T> void bucketed(
      Draw draw, DataType<T> type, long[] counts, double[][] inputs, ReduceOp op) {
    List<DeviceBuffer<T>> buffers = anyList(draw);
    for (int i = 0; i < counts.length; i++) {
      buffers.add(draw.buffer(type, block(inputs[draw.rank], counts, i)));
    }
    draw.call(
        () -> draw.world.allReduceBucketed(buffers, op),
        () -> draw.world.async().allReduceBucketed(buffers, op));
    expectAll(fold(type, op, inputs), counts, buffers);
  }

  @SuppressWarnings("JdkObsolete") // A list without random access takes another path.
  private static <V> List<V> anyList(Draw draw) {
    return draw.own.nextBoolean() ? new ArrayList<>() : new LinkedList<>();
  }

  static void expectAll(double[] whole, long[] counts, List<? extends DeviceBuffer<?>> buffers) {
    for (int i = 0; i < counts.length; i++) {
      expect(block(whole, counts, i), buffers.get(i));
    }
  }
}
