package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The quantizing compressors, value by value, against their definitions. */
class BlockScaledTest {
  record Scheme(Compressor compressor, int run, int greatest, DoubleUnaryOperator nearestLevel) {}

  static List<Scheme> schemes() {
    return List.of(
        new Scheme(Compressor.int8(), 256, 127, Math::rint),
        new Scheme(Compressor.int4(), 128, 7, Math::rint),
        new Scheme(Compressor.float8(), 256, 448, BlockScaledTest::nearestE4M3));
  }

  /** E4M3 has 3 bits after the leading one, down to 2^-6. */
  private static double nearestE4M3(double quotient) {
    double unit = Math.scalb(1.0, Math.max(-6, Math.getExponent(quotient)) - 3);
    return Math.rint((float) quotient / unit) * unit;
  }

  @ParameterizedTest
  @MethodSource("schemes")
  void eachValueBecomesTheNearestLevelOfItsRun(Scheme scheme) {
    ThreadRanks.run(
        1,
        world -> {
          Random random = new Random(1);
          for (DataType<?> type : List.of(DataType.FLOAT32, DataType.FLOAT64)) {
            for (int count : new int[] {1, 2, 3, 7, 9, 127, 129, 257, 8191, 16_385, 70_001}) {
              // Halves under a greatest value of "greatest" are exact ties.
              double[] ties = new double[count];
              Arrays.setAll(
                  ties, i -> i % 64 == 0 ? scheme.greatest : random.nextInt(-14, 15) / 2.0);
              double[] spread = new double[count];
              Arrays.setAll(
                  spread, i -> (float) Math.scalb(random.nextGaussian(), i / 100 % 40 - 20));
              for (double[] values : List.of(ties, spread, new double[count])) {
                check(new TrialContext(world, count), scheme, type, values);
              }
            }
          }
        });
  }

  private static <T> void check(
      TrialContext context, Scheme scheme, DataType<T> type, double[] values) {
    double[] sent = new double[values.length];
    double[] kept = new double[values.length];
    for (int from = 0; from < values.length; from += scheme.run) {
      int end = Math.min(values.length, from + scheme.run);
      double greatest = Arrays.stream(values, from, end).map(Math::abs).max().orElseThrow();
      double step = Numbers.stored(type, greatest / scheme.greatest);
      for (int i = from; step > 0 && i < end; i++) {
        sent[i] = Numbers.stored(type, scheme.nearestLevel.applyAsDouble(values[i] / step) * step);
        kept[i] = Numbers.stored(type, values[i] - sent[i]);
      }
    }
    DeviceBuffer<T> data = context.buffer(type, values);
    DeviceBuffer<T> residual = context.buffer(type, new double[values.length]);
    context.world.allReduceCompressed(data, ReduceOp.SUM, scheme.compressor, residual);
    assertArrayEquals(sent, Numbers.read(data), 0);
    assertArrayEquals(kept, Numbers.read(residual), 0);
    context.finish();
  }
}
