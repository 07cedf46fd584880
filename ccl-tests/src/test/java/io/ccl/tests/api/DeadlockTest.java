package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * A cycle of waits, across any communicators, is explained in an early warning, but fails the calls
 * only at the timeout.
 */
class DeadlockTest {
  private final Logger logger = Logger.getLogger("io.ccl");
  private final List<String> warnings = new CopyOnWriteArrayList<>();

  @BeforeEach
  void captureWarnings() {
    logger.setFilter(record -> !warnings.add(record.getMessage()));
  }

  @AfterEach
  void restoreLogger() {
    logger.setFilter(null);
  }

  @Test
  void aReducerWithAStepTooManyIsNamedInTheWarningAndInTheTimeout() {
    String[] expectedPhrases = {
      "Likely deadlock",
      "rank 0 waits for rank 1 in call 2, allReduce(1 float64, AVG, of a scalar) on the world",
      "rank 1 waits for rank 0 in ",
      "step 4 of the GradientReducer, bucket 1 of 1",
      "the communicator from GradientReducer.build() at call 1 of the world"
    };
    CclTimeoutException timeout =
        assertThrows(
            CclTimeoutException.class,
            () ->
                Ccl.run(
                    2,
                    ThreadRanks.options().timeout(Duration.ofSeconds(4)).build(),
                    world -> {
                      List<DeviceBuffer<Float>> gradients =
                          List.of(DeviceBuffer.wrap(new float[8]));
                      try (GradientReducer reducer =
                          GradientReducer.builder(world, gradients).build()) {
                        for (int step = 0; step < 3 + world.rank(); step++) {
                          reducer.markReady(0);
                          reducer.finish();
                        }
                        world.allReduce(0.5, ReduceOp.AVG);
                      }
                    }));
    assertMentions(timeout, expectedPhrases);
    assertMentions(new Exception(warnings.getFirst()), expectedPhrases);
  }

  /**
   * In a 2 by 2 grid, ranks 0 and 3 start with a barrier on their row, and ranks 1 and 2 on their
   * column.
   */
  @Test
  void aCycleThroughFourCommunicatorsEndsWhenAnotherThreadMakesTheCall() {
    ThreadRanks.run(
        4,
        world -> {
          int rank = world.rank();
          try (Communicator row = world.split(rank / 2, rank);
              Communicator column = world.split(rank % 2, rank)) {
            boolean rowFirst = rank == 0 || rank == 3;
            Communicator second = rowFirst ? column : row;
            CompletableFuture<Void> rescue =
                CompletableFuture.runAsync(
                    () -> {
                      ThreadRanks.until(() -> !warnings.isEmpty());
                      second.barrier();
                    },
                    Thread::startVirtualThread);
            (rowFirst ? row : column).barrier();
            rescue.join();
          }
        });
    assertMentions(
        new Exception(warnings.getFirst()),
        "rank 0 waits for rank 1 in call 1, barrier() on the communicator from split() at call 1",
        "rank 1 waits for rank 3 in call 1, barrier() on the communicator from split() at call 2",
        "rank 3 waits for rank 2",
        "rank 2 waits for rank 0");
  }

  @Test
  void aRingOfReceivesIsACycle() {
    ThreadRanks.run(
        6,
        world -> {
          int[] got = new int[1];
          Request receive =
              world.async().receive(DeviceBuffer.wrap(got), (world.rank() + 1) % 6, 9);
          while (warnings.isEmpty()) {
            assertFalse(receive.await(Duration.ofMillis(100)) && warnings.isEmpty());
          }
          world.send(DeviceBuffer.wrap(new int[] {world.rank()}), (world.rank() + 5) % 6, 9);
          receive.await();
          assertEquals((world.rank() + 1) % 6, got[0]);
        });
    assertMentions(
        new Exception(warnings.getFirst()),
        "rank 5 waits for rank 0 in receive from rank 0 with tag 9 on the world");
  }

  @Test
  void aSlowRankIsNoDeadlock() {
    ThreadRanks.run(
        4,
        world -> {
          try (Communicator other = world.duplicate()) {
            DeviceBuffer<Integer> word = DeviceBuffer.wrap(new int[1]);
            // Rank 0 does not await this request yet, so it must not count as a wait that completes
            // a cycle.
            Request ahead = world.rank() == 0 ? other.async().barrier() : null;
            switch (world.rank()) {
              case 0 -> {
                ThreadRanks.pause(2_000);
                world.send(word, 1, 0);
              }
              case 1 -> world.receive(word, Communicator.ANY_SOURCE, 0);
              default -> {}
            }
            world.barrier();
            (ahead == null ? other.async().barrier() : ahead).await();
          }
        });
    assertEquals(List.of(), warnings);
  }
}
