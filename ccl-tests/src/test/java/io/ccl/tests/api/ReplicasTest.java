package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.run;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.testkit.TestBackends;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** {@code synchronizeState} and {@code checkReplicas}. */
class ReplicasTest {
  private static final int CHUNK_INTS = 1 << 18;

  private static int[] state(int version, int count) {
    return new Random(version).ints(count).toArray();
  }

  @Test
  void allEndWithTheCommonestStateOfTheHighestStep() {
    long[] steps = {9, 9, 3, 9, -1};
    int[] versions = {1, 2, 3, 2, 4};
    run(
        5,
        world -> {
          int[] large = state(versions[world.rank()], 2 * CHUNK_INTS + 5);
          double[] small = {versions[world.rank()], -0.0};
          List<DeviceBuffer<?>> buffers =
              List.of(
                  DeviceBuffer.wrap(large),
                  DeviceBuffer.wrap(new byte[0]),
                  DeviceBuffer.wrap(small));
          assertEquals(9, world.synchronizeState(steps[world.rank()], buffers));
          assertArrayEquals(state(2, large.length), large);
          assertArrayEquals(new double[] {2, -0.0}, small);
          world.checkReplicas(buffers);
          assertEquals(4, world.synchronizeState(world.rank(), List.of()));
        });
  }

  /** The transport fails after 1.5 MiB, which is room for one chunk and not for two. */
  @Test
  void onlyTheChunkThatDiffersIsSent() {
    Ccl.run(
        2,
        failingAfter(3 << 19),
        world -> {
          int[] data = state(1, 8 * CHUNK_INTS);
          data[5 * CHUNK_INTS + 17] += world.rank();
          assertEquals(
              2, world.synchronizeState(2 - world.rank(), List.of(DeviceBuffer.wrap(data))));
          assertArrayEquals(state(1, data.length), data);
        });
  }

  @Test
  void aHalfWrittenStateIsNeverTakenForAWholeOne() {
    Ccl.run(
        2,
        failingAfter(3 << 19),
        world -> {
          int[] data = state(world.rank(), 4 * CHUNK_INTS);
          List<DeviceBuffer<?>> buffers = List.of(DeviceBuffer.wrap(data));
          assertThrows(
              CclException.class, () -> world.synchronizeState(10 - world.rank(), buffers));
          if (world.rank() == 1) {
            assertEquals(state(0, 1)[0], data[0], "the first chunk has arrived");
            try (Communicator alone = world.reconfigure(1)) {
              assertMentions(
                  assertThrows(CclException.class, () -> alone.synchronizeState(9, buffers)),
                  "checkpoint");
            }
          }
        });
  }

  private static CclOptions failingAfter(long bytes) {
    return ThreadRanks.options()
        .backend(TestBackends.failing(TestBackends.named("cpu"), 0, bytes))
        .build();
  }

  @Test
  void aDifferenceOfOneBitIsNamedAndLeavesTheCommunicatorUsable() {
    run(
        3,
        world -> {
          float[] weights = new float[1000];
          weights[999] = world.rank() == 1 ? -0f : 0f;
          List<DeviceBuffer<?>> buffers =
              List.of(DeviceBuffer.wrap(state(1, 7)), DeviceBuffer.wrap(weights));
          assertMentions(
              assertThrows(MismatchException.class, () -> world.checkReplicas(buffers)),
              "buffer 1 (1000 float32) on ranks [1] is not as on ranks [0, 2]");
          world.synchronizeState(0, buffers);
          assertEquals(0, Float.floatToRawIntBits(weights[999]));
        });
  }

  @Test
  void listsThatDifferOrOverlapAreRefused() {
    run(
        2,
        world -> {
          DeviceBuffer<Integer> data = DeviceBuffer.wrap(new int[4]);
          assertMentions(
              assertThrows(
                  MismatchException.class,
                  () -> world.synchronizeState(0, List.of(data.slice(0, 2 + world.rank())))),
              "buffer 0 has 2 int32 on rank 0 but 3 int32 on rank 1");
          assertMentions(
              assertThrows(
                  MismatchException.class,
                  () -> world.checkReplicas(List.of(data).subList(0, world.rank()))),
              "rank 0 lists 0 buffers but rank 1 lists 1");
          assertThrows(
              IllegalArgumentException.class, () -> world.synchronizeState(0, List.of(data, data)));
          assertEquals(1, world.allReduce(world.rank(), ReduceOp.SUM));
        });
  }
}
