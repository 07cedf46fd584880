package io.ccl.tests.api;

import static io.ccl.tests.api.Numbers.computed;
import static io.ccl.tests.api.Numbers.stored;
import static io.ccl.tests.api.TrialContext.expect;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** Trials of compressed all-reduce. */
final class CompressionTrials {
  private CompressionTrials() {}

  /** A compressor, and a reference function for the values that it sends of a vector. */
  private record Model(Compressor compressor, UnaryOperator<double[]> sends) {}

  /**
   * Simulates every rank's residual, and checks the result and this rank's residual bit for bit.
   */
  static <T> void exact(TrialContext context, DataType<T> type) {
    double ratio = context.oneOf(List.of(0.001, 0.07, 0.5, 1.0));
    Model topK =
        new Model(Compressor.topK(ratio), values -> rounded(type, Numbers.topK(values, ratio)));
    Model model =
        context.oneOf(
            List.of(
                topK,
                topK,
                new Model(Compressor.none(), values -> rounded(type, values)),
                new Model(Compressor.float16(), values -> rounded(DataType.FLOAT16, values)),
                new Model(Compressor.bfloat16(), values -> rounded(DataType.BFLOAT16, values))));
    exact(context, type, context.count() * context.oneOf(List.of(1, 3)), model);
  }

  /** Uses a length that needs several rounds of blocks, and leaves a short block at the end. */
  static void exactAtLength(TrialContext context, boolean dense) {
    Model model =
        dense
            ? new Model(Compressor.bfloat16(), values -> rounded(DataType.BFLOAT16, values))
            : new Model(Compressor.topK(0.01), values -> Numbers.topK(values, 0.01));
    exact(context, DataType.FLOAT32, 17 * Compressor.BLOCK_ELEMENTS + 5, model);
  }

  private static <T> void exact(TrialContext context, DataType<T> type, int count, Model model) {
    Communicator world = context.world;
    ReduceOp op = context.oneOf(List.of(ReduceOp.SUM, ReduceOp.AVG));
    double[][] residuals = new double[context.size][count];
    DeviceBuffer<T> residual = context.buffer(type, residuals[context.rank]);
    for (int step = 0; step < (count > 1_000_000 ? 1 : 2); step++) {
      double[][] inputs = context.orderSensitiveByRank(type, count);
      double[][] sent = new double[context.size][];
      for (int rank = 0; rank < context.size; rank++) {
        double[] values = residuals[rank];
        double[] input = inputs[rank];
        Arrays.setAll(values, i -> computed(type, input[i] + values[i]));
        double[] picked = model.sends.apply(values);
        Arrays.setAll(values, i -> stored(type, values[i] - picked[i]));
        sent[rank] = Arrays.stream(picked).map(value -> value + 0.0).toArray();
      }
      DeviceBuffer<T> data = context.buffer(type, inputs[context.rank]);
      context.call(
          () -> world.allReduceCompressed(data, op, model.compressor, residual),
          () -> world.async().allReduceCompressed(data, op, model.compressor, residual));
      expect(Numbers.fold(type, op, sent), data);
      // The sign of a zero in the residual does not matter.
      assertArrayEquals(residuals[context.rank], Numbers.read(residual), 0);
    }
  }

  /**
   * The sum of the results plus the residuals equals the sum of the inputs, with or without a
   * {@link GradientReducer}.
   */
  static void conservation(TrialContext context) {
    Communicator world = context.world;
    Compressor base =
        context.oneOf(
            List.of(
                Compressor.none(),
                Compressor.topK(0.05),
                Compressor.randomK(0.1, context.rank),
                Compressor.float16(),
                Compressor.bfloat16(),
                Compressor.int8(),
                Compressor.int4(),
                Compressor.float8(),
                new SignCompressor()));
    Compressor compressor =
        context.oneOf(List.of(base, Compressor.bothPhases(base), Compressor.betweenHosts(base)));
    int count = context.shared.nextInt(1, 2000);
    int cut = context.shared.nextInt(count);
    boolean direct = context.shared.nextBoolean();
    DeviceBuffer<Double> data = context.output(DataType.FLOAT64, count);
    DeviceBuffer<Double> residual = context.buffer(DataType.FLOAT64, new double[count]);
    List<DeviceBuffer<Double>> parts =
        List.of(
            data.slice(0, cut / 2),
            data.slice(cut / 2, cut - cut / 2),
            data.slice(cut, count - cut));
    double[] undelivered = new double[count];
    try (GradientReducer reducer =
        GradientReducer.builder(world, parts)
            .op(ReduceOp.SUM)
            .bucketBytes(8000)
            .compression(compressor, residual)
            .build()) {
      for (int step = 0; step < 25; step++) {
        double[][] inputs = context.orderSensitiveByRank(DataType.FLOAT64, count);
        Numbers.write(data, inputs[context.rank]);
        if (direct) {
          world.allReduceCompressed(data, ReduceOp.SUM, compressor, residual);
        } else {
          List.of(1, 2, 0).forEach(reducer::markReady);
          reducer.finish();
        }
        double[] contributed = Numbers.fold(DataType.FLOAT64, ReduceOp.SUM, inputs);
        double[] delivered = Numbers.read(data);
        Arrays.setAll(undelivered, i -> undelivered[i] + contributed[i] - delivered[i]);
      }
    }
    double[] remaining = Numbers.read(residual);
    world.allReduce(remaining, ReduceOp.SUM);
    assertArrayEquals(undelivered, remaining, 1e-9, compressor.name());
    double[] rankZeros = Numbers.read(data);
    world.broadcast(rankZeros, 0);
    expect(rankZeros, data);
  }

  private static double[] rounded(DataType<?> type, double[] values) {
    return Arrays.stream(values).map(value -> stored(type, value)).toArray();
  }
}
