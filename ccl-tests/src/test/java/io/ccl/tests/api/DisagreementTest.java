package io.ccl.tests.api;

import static io.ccl.ReduceOp.SUM;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.expectMismatch;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.ShardStep;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** In each test one rank differs from the others, or fails, and all must be told. */
class DisagreementTest {
  @ParameterizedTest
  @CsvSource({"4101, 4102", "0, 1", "1, 0", "7, 900001"})
  void aDifferentEntryInCountsIsAMismatch(long real, long believed) {
    String[] both = {"counts[1] = " + believed, "rank 1 has " + real};
    long[] wrong = {0, believed, 5};
    long[] right = {0, real, 5};
    expectMismatch(
        3,
        world -> {
          long[] counts = world.rank() == 2 ? wrong : right;
          world.allGather(floats(counts[world.rank()]), floats(counts), counts);
        },
        both);
    expectMismatch(
        3,
        world -> {
          long[] counts = world.rank() == 0 ? wrong : right;
          world.reduceScatter(floats(counts), floats(counts[world.rank()]), counts, SUM);
        },
        both);
    expectMismatch(
        3, world -> world.gather(floats(right[world.rank()]), floats(wrong), wrong, 0), both);
    expectMismatch(
        3,
        world ->
            world.async().scatter(floats(wrong), floats(right[world.rank()]), wrong, 2).await(),
        both);
    expectMismatch(
        3,
        world -> {
          long[] sent = {right[world.rank()], 0, 0};
          long[] received = world.rank() == 0 ? wrong : new long[3];
          world.allToAll(floats(sent), sent, floats(received), received);
        },
        "receiveCounts[1] = " + believed,
        "sendCounts[0] = " + real);
  }

  @ParameterizedTest
  @CsvSource({"4101, 4102", "0, 1", "2, 1", "6, 0"})
  void aDifferentLengthIsAMismatch(long common, long different) {
    String[] both = {"count", Long.toString(common), Long.toString(different)};
    long[] counts = {common, common, different};
    ShardStep<Float> never =
        (_, _) -> {
          throw new AssertionError("the step ran");
        };
    expectMismatch(
        3, world -> world.allReduceSharded(floats(counts[world.rank()]), SUM, never), both);
    expectMismatch(
        3, world -> world.allReduceBucketed(List.of(floats(counts[world.rank()])), SUM), both);
    expectMismatch(
        3,
        world -> {
          long count = counts[world.rank()];
          world.allReduceCompressed(floats(count), SUM, Compressor.int8(), floats(count));
        },
        both);
    expectMismatch(
        3,
        world -> {
          long count = counts[world.rank()];
          world.allReduceWithLocation(
              floats(count), world.allocate(DataType.INT64, count), ReduceOp.MIN);
        },
        both);
  }

  @Test
  void differentBucketsWithTheSameTotalAreAMismatch() {
    expectMismatch(
        2,
        world ->
            world.allReduceBucketed(
                List.of(floats(3 + world.rank()), floats(9 - world.rank())), SUM),
        "[3, 9]",
        "[4, 8]");
  }

  @Test
  void aDifferentCompressorFactorTypeOrRootIsAMismatch() {
    expectMismatch(
        2,
        world ->
            world.allReduceCompressed(
                floats(9), SUM, Compressor.topK(world.rank() == 0 ? 0.25 : 0.5), floats(9)),
        "topK(0.25)",
        "topK(0.5)");
    expectMismatch(
        2,
        world -> world.allReduce(floats(9), ReduceOp.scaledSum(2 + world.rank())),
        "scaledSum(2.0)",
        "scaledSum(3.0)");
    expectMismatch(
        2,
        world -> {
          DataType<?> type = world.rank() == 0 ? DataType.INT32 : DataType.FLOAT32;
          world.allGatherVariable(world.allocate(type, 0));
        },
        "int32",
        "float32");
    expectMismatch(2, world -> world.broadcastBytes(new byte[3], world.rank()), "root");
    expectMismatch(2, world -> world.broadcastBytes(new byte[3], 1 - world.rank()), "root");
  }

  @Test
  void aScalarCallAgainstAnArrayCallIsAMismatch() {
    expectMismatch(
        2,
        world -> {
          if (world.rank() == 0) {
            world.allReduce(new int[1], SUM);
          } else {
            world.allReduce(6, SUM);
          }
        },
        "scalar");
  }

  @Test
  void differentGradientsInAReducerAreAMismatch() {
    ThreadRanks.run(
        2,
        world -> {
          List<DeviceBuffer<Float>> two = List.of(floats(8), floats(70 + world.rank()));
          assertMentions(
              assertThrows(MismatchException.class, GradientReducer.builder(world, two)::build),
              "gradient 1",
              "70",
              "71");
          GradientReducer.Builder fewer =
              GradientReducer.builder(world, two.subList(0, 1 + world.rank()));
          assertMentions(
              assertThrows(MismatchException.class, fewer::build), "number of gradients");
          assertEquals(2, world.allReduce(1, SUM));
        });
  }

  @ParameterizedTest
  @CsvSource({"41, 40", "40, 41", "0, 1", "300001, 300000"})
  void aMessageOfAnotherLengthIsAMismatch(long sent, long expected) {
    expectMismatch(
        2,
        world -> oneWay(world, floats(sent), floats(expected)),
        Long.toString(sent),
        Long.toString(expected));
  }

  @Test
  void aMessageOfAnotherTypeOrOverTheLimitIsAMismatch() {
    expectMismatch(
        2, world -> oneWay(world, floats(40), DeviceBuffer.wrap(new int[40])), "float32", "int32");
    expectMismatch(
        2,
        world -> {
          if (world.rank() == 0) {
            world.send(floats(41), 1, 0);
          } else {
            world.receiveUpTo(floats(40), 0, 0);
          }
        },
        "41",
        "40");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStepThatThrowsFailsEveryRank(boolean async) {
    ThreadRanks.run(
        3,
        world -> {
          ShardStep<Float> step =
              (_, _) -> {
                if (world.rank() == 1) {
                  throw new ArithmeticException("the optimiser diverged");
                }
              };
          RuntimeException failure =
              assertThrows(
                  RuntimeException.class,
                  () -> {
                    if (async) {
                      world.async().allReduceSharded(floats(10), SUM, step).await();
                    } else {
                      world.allReduceSharded(floats(10), SUM, step);
                    }
                  });
          assertMentions(failure, "the optimiser diverged");
          assertThrows(CclException.class, world::barrier);
        });
  }

  private static void oneWay(Communicator world, DeviceBuffer<?> sent, DeviceBuffer<?> received) {
    if (world.rank() == 0) {
      world.send(sent, 1, 0);
    } else {
      world.receive(received, 0, 0);
    }
  }

  private static DeviceBuffer<Float> floats(long... counts) {
    return DeviceBuffer.wrap(new float[(int) Arrays.stream(counts).sum()]);
  }
}
