package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GradientReducerTest {
  private static final int[] LENGTHS = {3, 70, 1, 40};
  private static final int RANKS = 3;

  /** One backward pass: its mean gradient of each parameter, or null for one that it leaves out. */
  private record Pass(int samples, List<double[]> means) {
    static Pass random(Random random) {
      int samples = random.nextInt(4);
      List<double[]> means = new ArrayList<>();
      for (int length : LENGTHS) {
        boolean used = samples > 0 && random.nextInt(3) > 0;
        means.add(used ? random.doubles(length).toArray() : null);
      }
      return new Pass(samples, means);
    }
  }

  /** A rank of a random training run, whose gradients move and whose unused ones hold NaN. */
  private static final class Replica {
    final double[][] gradients = new double[LENGTHS.length][];
    final boolean[] written = new boolean[LENGTHS.length];
    final GradientReducer reducer;

    Replica(Communicator world, ReduceOp op) {
      Arrays.setAll(gradients, index -> new double[LENGTHS[index]]);
      reducer =
          GradientReducer.builder(world, Stream.of(gradients).map(DeviceBuffer::wrap).toList())
              .op(op)
              .bucketBytes(400)
              .weighted()
              .allowUnused()
              .build();
      forget();
    }

    void backward(Pass pass) {
      for (int index = LENGTHS.length - 1; index >= 0; index--) {
        double[] mean = pass.means.get(index);
        if (mean != null) {
          double[] old = gradients[index];
          boolean adds = written[index];
          gradients[index] =
              IntStream.range(0, mean.length)
                  .mapToDouble(i -> mean[i] + (adds ? old[i] : 0))
                  .toArray();
          written[index] = true;
          reducer.setGradient(index, DeviceBuffer.wrap(gradients[index]));
          reducer.markReady(index);
        }
      }
    }

    void forget() {
      Arrays.fill(written, false);
      Stream.of(gradients).forEach(gradient -> Arrays.fill(gradient, Double.NaN));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6})
  void unevenPassesAndStepsGiveTheMeanOverAllSamples(int seed) {
    ReduceOp op = seed % 3 == 0 ? ReduceOp.SUM : ReduceOp.AVG;
    ThreadRanks.run(
        RANKS,
        world -> {
          Random random = new Random(seed);
          Replica replica = new Replica(world, op);
          try (GradientReducer reducer = replica.reducer) {
            for (int epoch = 0; epoch < 4; epoch++) {
              // By rank, step and pass.
              List<List<List<Pass>>> plan =
                  Stream.generate(() -> randomSteps(random)).limit(RANKS).toList();
              AtomicInteger step = new AtomicInteger();
              Runnable update =
                  () -> {
                    check(replica, op, passesOf(plan, step.getAndIncrement()));
                    replica.forget();
                  };
              runSteps(replica, plan.get(world.rank()), epoch, update);
              reducer.join(update);
              assertEquals(plan.stream().mapToInt(List::size).max().orElseThrow(), step.get());
            }
          }
        });
  }

  /** In odd epochs all passes are local, and in the last one join ends the rank's last step. */
  private static void runSteps(
      Replica replica, List<List<Pass>> steps, int epoch, Runnable update) {
    for (int step = 0; step < steps.size(); step++) {
      List<Pass> passes = steps.get(step);
      for (int i = 0; i < passes.size(); i++) {
        if (i == passes.size() - 1 && epoch % 2 == 0) {
          replica.reducer.beginPass(passes.get(i).samples);
        } else {
          replica.reducer.beginLocalPass(passes.get(i).samples);
        }
        replica.backward(passes.get(i));
      }
      if (epoch < 3 || step < steps.size() - 1) {
        replica.reducer.finish();
        update.run();
      }
    }
  }

  private static List<List<Pass>> randomSteps(Random random) {
    return Stream.generate(
            () -> Stream.generate(() -> Pass.random(random)).limit(1 + random.nextInt(3)).toList())
        .limit(random.nextInt(5))
        .toList();
  }

  private static List<Pass> passesOf(List<List<List<Pass>>> plan, int step) {
    return plan.stream()
        .filter(steps -> step < steps.size())
        .flatMap(steps -> steps.get(step).stream())
        .toList();
  }

  private static void check(Replica replica, ReduceOp op, List<Pass> passes) {
    int samples = passes.stream().mapToInt(Pass::samples).sum();
    assertEquals(samples, replica.reducer.samples());
    for (int index = 0; index < LENGTHS.length; index++) {
      double[] expected = new double[LENGTHS[index]];
      boolean used = false;
      for (Pass pass : passes) {
        double[] mean = pass.means.get(index);
        used |= mean != null;
        for (int i = 0; mean != null && i < mean.length; i++) {
          expected[i] += op == ReduceOp.SUM ? mean[i] : mean[i] * pass.samples / samples;
        }
      }
      assertArrayEquals(expected, replica.gradients[index], 1e-12);
      assertEquals(used, replica.reducer.wasUsed(index));
    }
  }

  @Test
  void equalBatchesGiveTheBitsOfAnUnweightedReducer() {
    ThreadRanks.run(
        RANKS,
        world -> {
          double[] plain = new Random(world.rank()).doubles(100).toArray();
          double[] weighted = plain.clone();
          world.allReduce(plain, ReduceOp.AVG);
          try (GradientReducer reducer = builder(world, weighted).weighted().build()) {
            reducer.beginPass(49);
            reducer.markReady(0);
            reducer.finish();
          }
          assertArrayEquals(plain, weighted);
        });
  }

  @Test
  void weightsApplyBeforeCompression() {
    ThreadRanks.run(
        2,
        world -> {
          double[] gradient = {world.rank() == 0 ? 8 : 16, 0.25};
          double[] residual = new double[2];
          try (GradientReducer reducer =
              builder(world, gradient)
                  .weighted()
                  .compression(Compressor.topK(0.5), DeviceBuffer.wrap(residual))
                  .build()) {
            reducer.beginPass(world.rank() == 0 ? 3 : 1);
            reducer.markReady(0);
            reducer.finish();
          }
          assertArrayEquals(new double[] {10, 0}, gradient);
          assertArrayEquals(new double[] {0, world.rank() == 0 ? 0.375 : 0.125}, residual);
        });
  }

  @Test
  void anUnweightedReducerAveragesUnusedGradientsAsZeros() {
    ThreadRanks.run(
        2,
        world -> {
          double[][] gradients = {{6}, {Double.NaN}};
          try (GradientReducer reducer = builder(world, gradients).allowUnused().build()) {
            if (world.rank() == 0) {
              reducer.markReady(0);
            }
            reducer.finish();
            assertArrayEquals(new double[][] {{3}, {0}}, gradients);
            assertTrue(reducer.wasUsed(0));
            assertFalse(reducer.wasUsed(1));
          }
        });
  }

  @Test
  void abortingTheWorldEndsAPeersWait() {
    ThreadRanks.run(
        2,
        world -> {
          try (GradientReducer reducer = builder(world, new double[10]).build()) {
            if (world.rank() == 0) {
              ThreadRanks.pause(50);
              world.abort("job cancelled");
            }
            reducer.markReady(0);
            assertMentions(assertThrows(CclException.class, reducer::finish), "job cancelled");
          }
        });
  }

  @Test
  void aLocalPassThatMarksNothingIsRefusedAndCanBeMended() {
    ThreadRanks.run(
        1,
        world -> {
          double[][] gradients = {{0}};
          try (GradientReducer reducer = builder(world, gradients).weighted().build()) {
            reducer.beginLocalPass(1);
            gradients[0][0] += 10;
            refused(IllegalStateException.class, () -> reducer.beginPass(4), "not marked");
            reducer.markReady(0);
            reducer.beginPass(4);
            gradients[0][0] += 5;
            reducer.markReady(0);
            reducer.finish();
            assertEquals((10 + 4 * 5) / 5.0, gradients[0][0], 1e-12);
          }
        });
  }

  @Test
  void mistakesAreRefusedWithTheirRemedy() {
    ThreadRanks.run(
        1,
        world -> {
          double[][] gradients = {{1}, {2}};
          try (GradientReducer plain = builder(world, gradients).build();
              GradientReducer reducer = builder(world, gradients).weighted().build()) {
            refused(IllegalStateException.class, () -> plain.join(() -> {}), "weighted()");
            refused(IllegalStateException.class, () -> reducer.markReady(0), "beginPass");
            refused(IllegalArgumentException.class, () -> reducer.beginPass(-1), "samples is -1");
            reducer.beginPass(1);
            refused(IllegalStateException.class, () -> reducer.beginPass(1), "beginLocalPass");
            refused(
                IllegalArgumentException.class,
                () -> reducer.setGradient(0, DeviceBuffer.wrap(new double[2])),
                "gradient 0 has 1 float64");
            reducer.markReady(0);
            refused(IllegalStateException.class, reducer::finish, "allowUnused()");
            reducer.setGradient(1, DeviceBuffer.wrap(gradients[0]));
            refused(IllegalArgumentException.class, () -> reducer.markReady(1), "overlap");
            reducer.setGradient(1, DeviceBuffer.wrap(gradients[1]));
            reducer.markReady(1);
            reducer.finish();
          }
          refused(
              IllegalArgumentException.class,
              builder(world, gradients).op(ReduceOp.MAX).allowUnused()::build,
              "SUM or AVG");
        });
  }

  @Test
  void ranksMustAgreeOnWeighting() {
    ThreadRanks.run(
        2,
        world -> {
          GradientReducer.Builder builder = builder(world, new double[1]);
          refused(
              MismatchException.class,
              (world.rank() == 0 ? builder : builder.weighted())::build,
              "weighted");
        });
  }

  @Test
  void aBucketedBroadcastFillsSeveralBucketsAndOnlyReadsTheRoots() {
    ThreadRanks.run(
        RANKS,
        world -> {
          float[][] expected = new float[40][];
          Arrays.setAll(expected, index -> ramp(index == 7 ? 50_000 : 20_000 + index, index));
          float[][] own = new float[expected.length][];
          boolean isRoot = world.rank() == 1;
          Arrays.setAll(own, i -> isRoot ? expected[i].clone() : new float[expected[i].length]);
          List<DeviceBuffer<Float>> buffers =
              Stream.of(own)
                  .map(FloatBuffer::wrap)
                  .map(nio -> DeviceBuffer.wrap(isRoot ? nio.asReadOnlyBuffer() : nio))
                  .toList();
          world.async().broadcastBucketed(buffers, 1).await();
          assertArrayEquals(expected, own);
        });
    ThreadRanks.expectMismatch(
        2,
        world ->
            world.broadcastBucketed(
                List.of(
                    DeviceBuffer.wrap(new int[1 + world.rank()]),
                    DeviceBuffer.wrap(new int[2 - world.rank()])),
                0),
        "broadcastBucketed");
  }

  private static float[] ramp(int length, int start) {
    float[] values = new float[length];
    for (int i = 0; i < length; i++) {
      values[i] = start + 0.5f * i;
    }
    return values;
  }

  private static GradientReducer.Builder builder(Communicator world, double[]... gradients) {
    return GradientReducer.builder(world, Stream.of(gradients).map(DeviceBuffer::wrap).toList());
  }

  private static void refused(Class<? extends Throwable> type, Runnable call, String mentioned) {
    assertMentions(assertThrows(type, call::run), mentioned);
  }
}
