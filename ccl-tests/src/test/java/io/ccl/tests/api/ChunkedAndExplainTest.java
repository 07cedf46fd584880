package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.CollectivePlan;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Long transfers, and the query for a call's algorithm. */
class ChunkedAndExplainTest {
  @Test
  void aBroadcastResumesFromTheLeastThatARankHolds() {
    Ccl.run(
        3,
        world -> {
          int held = new int[] {70, 0, 30}[world.rank()];
          int[] data = IntStream.range(0, 100).map(i -> world.rank() == 1 ? i : -1).toArray();
          List<Long> reports = new ArrayList<>();
          world
              .chunked(4 * 32 + 3, (done, _) -> reports.add(done))
              .broadcast(DeviceBuffer.wrap(data), 1, held);
          assertEquals(List.of(30L, 62L, 94L, 100L), reports);
          assertArrayEquals(
              IntStream.range(0, 100).map(i -> world.rank() == 1 || i >= 30 ? i : -1).toArray(),
              data);
        });
  }

  @Test
  void whatWasReportedBeforeAFailureIsWhole() {
    Ccl.run(
        2,
        world -> {
          int[] data = IntStream.range(0, 1000).map(i -> i * (world.rank() + 1)).toArray();
          long[] last = {0};
          RuntimeException failure =
              assertThrows(
                  RuntimeException.class,
                  () ->
                      world
                          .chunked(
                              400,
                              (done, _) -> {
                                last[0] = done;
                                if (world.rank() == 1 && done == 300) {
                                  throw new IllegalStateException("disk full");
                                }
                              })
                          .allReduce(DeviceBuffer.wrap(data), ReduceOp.SUM));
          assertEquals(
              world.rank() == 0 ? PeerFailedException.class : IllegalStateException.class,
              failure.getClass());
          assertTrue(
              failure.getMessage().contains("disk full") && last[0] >= 200, failure::toString);
          IntStream.range(0, (int) last[0]).forEach(i -> assertEquals(3 * i, data[i]));
        });
  }

  @Test
  void countsThatDifferByWholeChunksAreAMismatch() {
    Ccl.run(
        2,
        world -> {
          DeviceBuffer<Byte> data = DeviceBuffer.wrap(new byte[10 + 10 * world.rank()]);
          String message =
              assertThrows(
                      MismatchException.class,
                      () -> world.chunked(10, (_, _) -> {}).broadcast(data, 0))
                  .getMessage();
          assertTrue(message.contains("count is 10 on some ranks and 20"), message);
          assertEquals(2, world.allReduce(1, ReduceOp.SUM));
        });
  }

  @Test
  void theExplainedAlgorithmIsTheOneThatRunsOnReorderedHosts(@TempDir Path folder)
      throws IOException {
    Path links =
        Files.writeString(
            folder.resolve("links"),
            "ccl-links 1\na b 20 0.1\na c 20 9\na d 20 9\nb c 20 9\nb d 20 9\n");
    CclOptions options =
        CclOptions.builder()
            .setting("host.id", "a,b,c,a,d")
            .setting("links.file", links.toString())
            .build();
    Ccl.run(
        5,
        options,
        world -> {
          for (int count : new int[] {0, 1, 5000, 400_000}) {
            CollectivePlan plan =
                world.explain(Collective.ALL_REDUCE, DataType.INT32, count, ReduceOp.SUM);
            int[] data = IntStream.range(0, count).map(i -> i * world.rank()).toArray();
            world.allReduce(data, ReduceOp.SUM);
            assertEquals(plan.algorithm(), world.lastStats().algorithm());
            assertArrayEquals(IntStream.range(0, count).map(i -> 10 * i).toArray(), data);
            assertTrue(plan.reason().contains("5 of 6"), plan::reason);
            // Over the slow link, 1.6 MB alone would take 128 ms.
            assertTrue(
                plan.estimatedTime().orElseThrow().compareTo(Duration.ofMillis(10)) < 0,
                plan::toString);

            int[] gathered = new int[5 * count];
            world.allGather(
                DeviceBuffer.wrap(
                    IntStream.range(0, count).map(i -> i + count * world.rank()).toArray()),
                DeviceBuffer.wrap(gathered));
            assertArrayEquals(IntStream.range(0, 5 * count).toArray(), gathered);
          }
          assertThrows(
              IllegalArgumentException.class,
              () -> world.explain(Collective.BROADCAST, DataType.INT32, 1, ReduceOp.SUM));
        });
  }
}
