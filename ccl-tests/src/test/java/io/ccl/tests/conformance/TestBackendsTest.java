package io.ccl.tests.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.spi.Backend;
import io.ccl.testkit.TestBackends;
import io.ccl.testkit.world.CollectiveRules;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class TestBackendsTest {
  private final Backend cpu = TestBackends.named("cpu");

  @Test
  void tricklingIsReducedEightBytesAtATime() {
    Backend slow = TestBackends.delaying(TestBackends.trickling(cpu), Duration.ofNanos(1000), 1);
    Ccl.run(
        2,
        CclOptions.builder().backend(slow).algorithm("ring").build(),
        world -> {
          long[] data = new long[100];
          data[99] = world.rank() + 1L;
          world.allReduce(data, ReduceOp.SUM);
          assertEquals(3, data[99]);
          assertEquals(50, world.lastStats().reductionLaunches());
        });
  }

  @Test
  void failingThrowsAtTheChosenPoint() {
    AtomicInteger finished = new AtomicInteger();
    CclOptions options = CclOptions.builder().backend(TestBackends.failing(cpu, 1, 9_500)).build();
    CclException thrown =
        assertThrows(
            CclException.class,
            () ->
                Ccl.run(
                    2,
                    options,
                    world -> {
                      for (int i = 0; i < 100; i++) {
                        world.allGather(
                            DeviceBuffer.wrap(new byte[1000]), DeviceBuffer.wrap(new byte[2000]));
                        finished.addAndGet(world.rank());
                      }
                    }));
    assertTrue(thrown.getMessage().contains("injected fault"), thrown.getMessage());
    assertEquals(10, finished.get());
  }

  @Test
  void theKitForcesEveryAlgorithmThatThereIs() {
    Set<String> forced = new TreeSet<>(CollectiveRules.ALGORITHMS);
    forced.add("hierarchical");
    CclOptions options = CclOptions.builder().algorithm("?").build();
    String message =
        assertThrows(IllegalArgumentException.class, () -> Ccl.run(1, options, _ -> {}))
            .getMessage();
    String names = message.substring(message.indexOf("; use ") + "; use ".length());
    assertEquals(forced, new TreeSet<>(List.of(names.split(", "))), message);
  }
}
