package io.ccl.tests.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.testkit.RankTest;
import io.ccl.testkit.harness.RankRun;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Phaser;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.opentest4j.TestAbortedException;

/** Tests the {@link RankTest} annotation, and how it reports failures. */
class RankTestTest {
  @Nested
  class Annotated {
    private final Set<Integer> seen = ConcurrentHashMap.newKeySet();

    @RankTest(
        ranks = {2, 4},
        settings = {"backend=tcp", "algorithm=ring"})
    void runsOnEveryRankWithItsSettings(TestInfo info, Communicator world) {
      assertEquals(world.size() + " ranks", info.getDisplayName());
      assertEquals(world.size(), world.allReduce(1, ReduceOp.SUM));
      assertEquals("ring", world.lastStats().algorithm());
      assertEquals("tcp", world.backend());
      seen.add(world.rank());
    }

    @AfterEach
    void allRanksRan(TestInfo info) {
      assertEquals(info.getDisplayName(), seen.size() + " ranks");
    }
  }

  @Test
  void theFailureListsWhatEachRankThrew() {
    Phaser started = new Phaser(3);
    String report =
        report(
            world -> {
              started.arriveAndAwaitAdvance();
              switch (world.rank()) {
                case 0 -> world.barrier();
                case 1 -> fail("one is wrong");
                default -> throw new IllegalStateException("two is broken");
              }
            });
    assertTrue(report.startsWith("3 of 3 ranks failed"), report);
    assertTrue(report.contains("rank 0: io.ccl.PeerFailedException"), report);
    assertTrue(report.contains("rank 1: one is wrong"), report);
    assertTrue(report.contains("rank 2: java.lang.IllegalStateException: two is broken"), report);
  }

  @Test
  void aHangEndsAtTheDeadlineWithEachRanksStackTrace() {
    Consumer<Communicator> deadlock =
        world -> world.receiveVariable(DataType.INT8, 1 - world.rank(), 7);
    AssertionError late =
        assertThrows(
            AssertionError.class,
            () -> RankRun.run(2, CclOptions.builder().build(), Duration.ofSeconds(1), deadlock));
    assertTrue(late.getMessage().contains("did not end within 1 s"), late.getMessage());
    for (Throwable place : late.getSuppressed()) {
      assertTrue(place.getMessage().matches("rank [01] is here"), place.getMessage());
    }
  }

  @Test
  void anAssumptionSkipsTheTest() {
    assertThrows(TestAbortedException.class, () -> run(world -> assumeTrue(world.size() > 3)));
  }

  private static String report(Consumer<Communicator> body) {
    return assertThrows(AssertionError.class, () -> run(body)).getMessage();
  }

  private static void run(Consumer<Communicator> body) {
    RankRun.run(3, CclOptions.builder().build(), Duration.ofMinutes(1), body);
  }
}
