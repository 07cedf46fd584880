package io.ccl.testkit.world;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Dispatch;
import io.ccl.ExpertRouter;
import io.ccl.GradientReducer;
import io.ccl.ReduceOp;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** The rules for the calls of data-parallel training, on the backend's own memory. */
public final class GradientRules {
  /** Buffers that are packed together, one that is empty, and one that goes alone. */
  private static final int[] COUNTS = {5, 0, 40_000, 300};

  private GradientRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule("G1", "A bucketed broadcast copies every buffer", GradientRules::broadcast),
        new Rule(
            "G2",
            "A weighted reducer averages over samples, and takes what is unused as zeros",
            GradientRules::weighted),
        new Rule("G3", "Both phases of an all-reduce can be compressed", GradientRules::bothPhases),
        new Rule("G4", "Rows reach their experts and come home weighted", GradientRules::experts));
  }

  private static void broadcast(RuleRunner runner) {
    withBuffers(
        runner,
        (world, buffers) -> {
          int root = world.size() - 1;
          world.broadcastBucketed(buffers, root);
          for (int index = 0; index < COUNTS.length; index++) {
            int buffer = index;
            expect(buffers.get(index), i -> value(root, buffer, i), 0);
          }
        });
  }

  /** Rank r has r + 1 samples, and only rank 0 uses the first gradient. */
  private static void weighted(RuleRunner runner) {
    withBuffers(
        runner,
        (world, buffers) -> {
          int samples = world.size() * (world.size() + 1) / 2;
          try (GradientReducer reducer =
              GradientReducer.builder(world, buffers).weighted().allowUnused().build()) {
            reducer.beginPass(world.rank() + 1);
            IntStream.range(world.rank() == 0 ? 0 : 1, COUNTS.length).forEach(reducer::markReady);
            reducer.finish();
            assertEquals(samples, reducer.samples());
          }
          for (int index = 0; index < COUNTS.length; index++) {
            int buffer = index;
            expect(
                buffers.get(index),
                i ->
                    IntStream.range(0, buffer == 0 ? 1 : world.size())
                        .mapToDouble(rank -> value(rank, buffer, i) * (rank + 1) / samples)
                        .sum(),
                1e-9);
          }
        });
  }

  private static void bothPhases(RuleRunner runner) {
    withBuffers(
        runner,
        (world, buffers) -> {
          DeviceBuffer<Double> data = buffers.get(2);
          try (DeviceBuffer<Double> residual = world.allocate(DataType.FLOAT64, data.count())) {
            world.allReduceCompressed(
                data, ReduceOp.SUM, Compressor.bothPhases(Compressor.int8()), residual);
            world.checkReplicas(List.of(data));
            world.allReduce(residual, ReduceOp.SUM);
            double[] held = new double[(int) data.count()];
            residual.read(held);
            IntToDoubleFunction sum =
                i -> IntStream.range(0, world.size()).mapToDouble(rank -> value(rank, 2, i)).sum();
            expect(data, i -> sum.applyAsDouble(i) - held[i], 1e-9);
            expect(data, sum, 2 * sum.applyAsDouble(96) / 127);
          }
        });
  }

  /** Each rank has one expert, which multiplies by its number plus 1. Each row goes to two. */
  private static void experts(RuleRunner runner) {
    int width = 30;
    withBuffers(
        runner,
        (world, buffers) -> {
          DeviceBuffer<Double> rows = buffers.get(3);
          int[] experts =
              IntStream.range(0, 2 * COUNTS[3] / width).map(i -> i % world.size()).toArray();
          float[] weights = new float[experts.length];
          Arrays.fill(weights, 0.5f);
          try (ExpertRouter router = ExpertRouter.open(world, world.size(), width);
              Dispatch<Double> routed = router.dispatch(rows, experts, weights)) {
            double[] arrived = new double[(int) routed.rows().count()];
            routed.rows().read(arrived);
            routed.rows().write(array(routed.rows(), i -> arrived[i] * (world.rank() + 1)));
            routed.combine(routed.rows(), rows);
          }
          expect(
              rows,
              i ->
                  value(world.rank(), 3, i)
                      * (experts[i / width * 2] + experts[i / width * 2 + 1] + 2)
                      / 2,
              0);
        });
  }

  private static void withBuffers(
      RuleRunner runner, BiConsumer<Communicator, List<DeviceBuffer<Double>>> body) {
    runner
        .openRanks()
        .world(runner.ranks(1, 3))
        .each(
            world -> {
              List<DeviceBuffer<Double>> buffers =
                  IntStream.range(0, COUNTS.length)
                      .mapToObj(index -> filled(world, index))
                      .toList();
              body.accept(world, buffers);
              buffers.forEach(DeviceBuffer::close);
            });
  }

  private static DeviceBuffer<Double> filled(Communicator world, int index) {
    DeviceBuffer<Double> buffer = world.allocate(DataType.FLOAT64, COUNTS[index]);
    buffer.write(array(buffer, i -> value(world.rank(), index, i)));
    return buffer;
  }

  private static double value(int rank, int buffer, int element) {
    return 1000.0 * rank * rank + 10 * buffer + element % 97 + 1;
  }

  private static void expect(DeviceBuffer<Double> buffer, IntToDoubleFunction value, double error) {
    double[] actual = new double[(int) buffer.count()];
    buffer.read(actual);
    assertArrayEquals(array(buffer, value), actual, error);
  }

  private static double[] array(DeviceBuffer<Double> like, IntToDoubleFunction value) {
    return IntStream.range(0, (int) like.count()).mapToDouble(value).toArray();
  }
}
