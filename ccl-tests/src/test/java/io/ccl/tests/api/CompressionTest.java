package io.ccl.tests.api;

import static io.ccl.ReduceOp.SUM;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static java.lang.Double.NEGATIVE_INFINITY;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Results, residuals and failures of compressed all-reduce, for each compressor. */
class CompressionTest {
  static List<Compressor> compressors() {
    return List.of(
        Compressor.none(),
        Compressor.topK(0.3),
        Compressor.randomK(0.3, 1),
        Compressor.float16(),
        Compressor.bfloat16(),
        Compressor.int8(),
        Compressor.int4(),
        Compressor.float8(),
        Compressor.bothPhases(Compressor.int8()),
        Compressor.bothPhases(Compressor.topK(0.3)),
        new SignCompressor());
  }

  @Test
  void topKCountsEachRanksSelectionOnceAndPassesNaNsThrough() {
    ThreadRanks.run(
        3,
        world -> {
          float[] data = {1, 1, 1, 1};
          float[] residual = new float[4];
          data[world.rank()] = 10 * (world.rank() + 1);
          step(world, data, Compressor.topK(0.25), residual);
          assertArrayEquals(new float[] {10, 20, 30, 0}, data);
          float[] kept = {1, 1, 1, 1};
          kept[world.rank()] = 0;
          assertArrayEquals(kept, residual);

          data = new float[] {0, 0, world.rank() == 1 ? Float.NaN : 0, 5};
          step(world, data, Compressor.topK(0.25), residual);
          assertArrayEquals(new float[] {0, 0, Float.NaN, 18}, data);
          kept[3] = 0;
          assertArrayEquals(kept, residual);
        });
  }

  @ParameterizedTest
  @MethodSource("compressors")
  void nonFiniteValuesReachTheResultButNeverTheResidual(Compressor compressor) {
    ThreadRanks.run(2, world -> Numbers.FLOATS.forEach(type -> notFinite(world, type, compressor)));
  }

  private static <T> void notFinite(Communicator world, DataType<T> type, Compressor compressor) {
    double[][] inputs = {
      {NaN, 1, POSITIVE_INFINITY, 2, 3, 4, 5}, {1, NEGATIVE_INFINITY, NEGATIVE_INFINITY, 2, 3, 4, 5}
    };
    TrialContext context = new TrialContext(world, 0);
    DeviceBuffer<T> data = context.buffer(type, inputs[world.rank()]);
    // The NaN stands for a damaged checkpoint.
    DeviceBuffer<T> residual = context.buffer(type, new double[] {0, 0, 0.5, NaN, 0, 0, 0});
    world.allReduceCompressed(data, ReduceOp.AVG, compressor, residual);
    TrialContext.expect(new double[] {NaN, NEGATIVE_INFINITY, NaN, NaN}, data.slice(0, 4));
    assertTrue(Arrays.stream(Numbers.read(data.slice(4, 3))).allMatch(Double::isFinite));
    TrialContext.expect(new double[] {0.5, 0}, residual.slice(2, 2));
    assertTrue(Arrays.stream(Numbers.read(residual)).allMatch(Double::isFinite));
    context.finish();
  }

  @Test
  void extremeValuesSaturateAndTheResidualKeepsTheRest() {
    ThreadRanks.run(
        1,
        world -> {
          float[] data = {1e6f, -1e6f};
          float[] residual = new float[2];
          step(world, data, Compressor.float16(), residual);
          assertArrayEquals(new float[] {65504, -65504}, data);
          assertArrayEquals(new float[] {1e6f - 65504, 65504 - 1e6f}, residual);
          for (Compressor compressor : compressors().subList(0, 10)) {
            for (float extreme :
                new float[] {Float.MAX_VALUE, Float.MIN_VALUE, 200 * Float.MIN_VALUE}) {
              float[] values = {extreme, -extreme};
              float[] kept = new float[2];
              step(world, values, compressor, kept);
              assertEquals(extreme, values[0] + kept[0], compressor.name());
              assertEquals(-extreme, values[1] + kept[1], compressor.name());
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void longBuffersGoInSeveralRounds(boolean dense) {
    ThreadRanks.run(
        dense ? 4 : 2,
        world -> {
          TrialContext context = new TrialContext(world, 5);
          CompressionTrials.exactAtLength(context, dense);
          context.finish();
        });
  }

  @Test
  void topKIsExactOnDataThatIsHardToSelectFrom() {
    List<IntToDoubleFunction> shapes =
        List.of(
            _ -> -3,
            i -> i,
            i -> i % 2,
            i -> i % 5000 == 0 ? i : 0,
            i -> 1 + (i * 7919 % 1000) * 0x1p-52,
            i -> (i % 3) * Double.MIN_VALUE,
            _ -> 0);
    ThreadRanks.run(
        1,
        world -> {
          for (IntToDoubleFunction shape : shapes) {
            // The longest is more than top-k can select from in one pass.
            for (int count : new int[] {100, 200_001, 600_000}) {
              double ratio = count < 600_000 ? 0.07 : 0.5;
              double[] data = IntStream.range(0, count).mapToDouble(shape).toArray();
              double[] expected = Numbers.topK(data, ratio);
              world.allReduceCompressed(
                  DeviceBuffer.wrap(data),
                  SUM,
                  Compressor.topK(ratio),
                  DeviceBuffer.wrap(new double[count]));
              assertArrayEquals(expected, data);
            }
          }
        });
  }

  @Test
  void int8ErrorIsAtMostHalfTheStepOfItsGroupOf256() {
    ThreadRanks.run(
        1,
        world -> {
          double[] data = new Random(1).doubles(600, -1, 1).toArray();
          data[300] = 1270;
          double[] residual = new double[600];
          world.allReduceCompressed(
              DeviceBuffer.wrap(data), SUM, Compressor.int8(), DeviceBuffer.wrap(residual));
          for (int i = 0; i < 600; i++) {
            assertEquals(0, residual[i], i / 256 == 1 ? 5 : 0.5 / 127);
          }
          assertEquals(1270, data[300]);
          assertEquals(0, data[301]);
        });
  }

  @Test
  void randomKSelectsKValuesUniformly() {
    ThreadRanks.run(
        1,
        world -> {
          int[] picks = new int[20];
          for (int seed = 0; seed < 2000; seed++) {
            float[] data = ramp(20);
            step(world, data, Compressor.randomK(0.25, seed), new float[20]);
            assertEquals(5, sentIndices(data).size());
            sentIndices(data).forEach(index -> picks[index]++);
          }
          // Each count has a mean of 500 and a standard deviation of 19.
          Arrays.stream(picks).forEach(count -> assertEquals(500, count, 80));
        });
  }

  /** The selected indices are part of the checkpoint format: no release may change them. */
  @Test
  void randomKResumesFromASavedResidualWithTheSameSelections() {
    List<List<Integer>> uninterrupted = new ArrayList<>();
    float[] residual = new float[40];
    ThreadRanks.run(
        1,
        world ->
            IntStream.range(0, 3).forEach(_ -> uninterrupted.add(randomKIndices(world, residual))));
    assertEquals(
        List.of(List.of(0, 12, 25, 30), List.of(1, 2, 33, 34), List.of(0, 11, 18, 21)),
        uninterrupted);
    float[] saved = new float[40];
    for (List<Integer> expected : uninterrupted) {
      ThreadRanks.run(1, world -> assertEquals(expected, randomKIndices(world, saved)));
    }
  }

  @Test
  void topKAtOnePercentSendsUnderAFortiethOfTheBytes() {
    ThreadRanks.run(
        2,
        world -> {
          world.allReduce(ramp(100_000), SUM);
          long plain = world.lastStats().bytesSent();
          step(world, ramp(100_000), Compressor.topK(0.01), new float[100_000]);
          long compressed = world.lastStats().bytesSent();
          assertTrue(compressed >= 6000 && compressed <= plain / 40, compressed + " of " + plain);
        });
  }

  @Test
  void int8InBothPhasesSendsUnderThreeTenthsOfTheBytesOnSixteenRanks() {
    ThreadRanks.run(
        16,
        world -> {
          int count = 1 << 17;
          world.allReduce(ramp(count), SUM);
          long plain = world.allReduce(world.lastStats().bytesSent(), ReduceOp.MIN);
          step(world, ramp(count), Compressor.bothPhases(Compressor.int8()), new float[count]);
          long compressed = world.lastStats().bytesSent();
          assertTrue(
              compressed > plain / 5 && compressed < 0.3 * plain, compressed + " of " + plain);
        });
  }

  @ParameterizedTest
  @MethodSource("compressors")
  void deliveredSumsPlusResidualsEqualTheInputs(Compressor compressor) {
    ThreadRanks.run(
        3,
        world -> {
          Random random = new Random(world.rank());
          float[] residual = new float[9001];
          double[] undelivered = new double[residual.length];
          for (int step = 0; step < 5; step++) {
            float[] data = new float[residual.length];
            for (int i = 0; i < data.length; i++) {
              data[i] = (float) random.nextGaussian();
              undelivered[i] += data[i];
            }
            step(world, data, compressor, residual);
            Arrays.setAll(undelivered, i -> undelivered[i] - (world.rank() == 0 ? data[i] : 0));
          }
          Arrays.setAll(undelivered, i -> undelivered[i] - residual[i]);
          world.allReduce(undelivered, SUM);
          assertArrayEquals(new double[residual.length], undelivered, 1e-4);
        });
  }

  @Test
  void shardedCallsRunInSeveralRounds() {
    ThreadRanks.run(
        3,
        world -> {
          TrialContext context = new TrialContext(world, 3);
          ShardCompressionTrials.allReduce(
              context, DataType.FLOAT32, 3 * 5 * Compressor.BLOCK_ELEMENTS + 1, false);
          context.finish();
        });
  }

  @Test
  void aMalformedPayloadIsAnErrorThatNamesItsSender() {
    Compressor misnamed =
        new SignCompressor() {
          @Override
          public String name() {
            return "float16";
          }
        };
    ThreadRanks.run(
        2,
        world -> {
          Compressor compressor = world.rank() == 0 ? Compressor.float16() : misnamed;
          CclException failure =
              assertThrows(
                  CclException.class,
                  () -> {
                    step(world, ramp(2), compressor, new float[2]);
                    world.barrier();
                  });
          assertMentions(failure, "malformed");
        });
  }

  @Test
  void aCodecThatThrowsFailsEveryRank() {
    ThreadRanks.run(
        2,
        world -> {
          Compressor broken =
              new SignCompressor() {
                @Override
                public void encode(Block block, ByteBuffer payload) {
                  if (world.rank() == 1) {
                    throw new IllegalStateException("no code book");
                  }
                  super.encode(block, payload);
                }
              };
          assertMentions(
              assertThrows(
                  RuntimeException.class, () -> step(world, ramp(9), broken, new float[9])),
              "no code book");
        });
  }

  private static List<Integer> randomKIndices(Communicator world, float[] residual) {
    float[] data = ramp(40);
    step(world, data, Compressor.randomK(0.1, 42), residual);
    return sentIndices(data);
  }

  private static List<Integer> sentIndices(float[] data) {
    return IntStream.range(0, data.length).filter(i -> data[i] != 0).boxed().toList();
  }

  private static float[] ramp(int count) {
    float[] values = new float[count];
    IntStream.range(0, count).forEach(i -> values[i] = i + 1);
    return values;
  }

  private static void step(
      Communicator world, float[] data, Compressor compressor, float[] residual) {
    world.allReduceCompressed(
        DeviceBuffer.wrap(data), SUM, compressor, DeviceBuffer.wrap(residual));
  }
}
