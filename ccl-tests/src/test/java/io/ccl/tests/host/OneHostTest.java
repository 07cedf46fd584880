package io.ccl.tests.host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs on one host: many ranks, mixed kinds of memory, and wrong settings. */
class OneHostTest {
  @TempDir Path rendezvous;

  @Test
  void sixtyFourRanksRunAsThreads() {
    Ccl.run(64, OneHostTest::sumsAreRight);
  }

  @Test
  void sixteenRanksRunOnVirtualThreads() throws Exception {
    joined(16, (_, _) -> {}, OneHostTest::sumsAreRight);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void twoRanksMixArraysAndAllocatedBuffersInAndOutOfPlace(boolean lend) throws Exception {
    joined(
        2,
        (_, options) -> options.setting("shm.lend", Boolean.toString(lend)),
        world -> {
          for (int count : new int[] {511, 2049, 70_001, 700_003}) {
            for (int forms = 0; forms < 9; forms++) {
              int form = world.rank() == 0 ? forms / 3 : forms % 3;
              try (DeviceBuffer<Integer> in =
                      form == 0
                          ? DeviceBuffer.wrap(new int[count])
                          : world.allocate(DataType.INT32, count);
                  DeviceBuffer<Integer> out =
                      form == 2 ? world.allocate(DataType.INT32, count) : in) {
                sum(world, in, out);
              }
            }
          }
        });
  }

  @Test
  void ranksWithDifferentSettingsAreRefusedAtJoin() {
    Throwable refusal =
        assertThrows(
                ExecutionException.class,
                () -> joined(2, (rank, options) -> options.reproducible(rank == 1), _ -> {}))
            .getCause();
    assertTrue(
        refusal instanceof MismatchException && refusal.getMessage().contains("CCL_REPRODUCIBLE"),
        refusal::toString);
  }

  @Test
  void aMistypedSettingIsRefusedWithASuggestion() {
    CclOptions options = CclOptions.builder().setting("timeuot", "3").build();
    assertTrue(
        assertThrows(IllegalArgumentException.class, () -> Ccl.join(options))
            .getMessage()
            .endsWith("timeout"));
  }

  private static void sumsAreRight(Communicator world) {
    for (int count : new int[] {1, 50_000}) {
      try (DeviceBuffer<Integer> data = world.allocate(DataType.INT32, count)) {
        sum(world, data, data);
      }
    }
  }

  private static void sum(Communicator world, DeviceBuffer<Integer> in, DeviceBuffer<Integer> out) {
    int n = world.size();
    int[] values =
        IntStream.range(0, (int) in.count())
            .map(i -> i * (world.rank() + 1) + world.rank())
            .toArray();
    in.write(values);
    world.allReduce(in, out, ReduceOp.SUM);
    out.read(values);
    for (int i = 0; i < values.length; i++) {
      assertEquals(i * (n * (n + 1) / 2) + n * (n - 1) / 2, values[i]);
    }
  }

  /** Runs ranks that join as processes do, over shared memory, each on a virtual thread. */
  private void joined(
      int size, BiConsumer<Integer, CclOptions.Builder> settings, Consumer<Communicator> body)
      throws Exception {
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Future<?>> ranks = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        CclOptions.Builder options =
            CclOptions.builder()
                .rank(rank)
                .worldSize(size)
                .rendezvous(rendezvous.toString())
                .timeout(Duration.ofMinutes(1));
        settings.accept(rank, options);
        ranks.add(
            threads.submit(
                () -> {
                  try (Communicator world = Ccl.join(options.build())) {
                    body.accept(world);
                  }
                }));
      }
      for (Future<?> rank : ranks) {
        rank.get();
      }
    }
  }
}
