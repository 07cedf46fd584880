package io.ccl.testkit.world;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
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
            GradientRules::weighted));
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
