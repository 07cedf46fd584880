package io.ccl.tests.api;

import static io.ccl.ReduceOp.SUM;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.until;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.Request;
import io.ccl.ShardStep;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An abort or a close during {@code split} or {@code shrink} ends that call promptly. */
class AbortDuringSplitOrShrinkTest {
  @Test
  void anAbortAtAnyMomentOfASplitLeavesNobodyWaiting() {
    for (int round = 0; round < 60; round++) {
      long delayNanos = 37_000L * round;
      ThreadRanks.run(
          4,
          world -> {
            if (world.rank() == 3) {
              Thread.startVirtualThread(
                  () -> {
                    LockSupport.parkNanos(delayNanos);
                    world.abort("enough");
                  });
            }
            CclException failure =
                assertThrows(
                    CclException.class,
                    () -> {
                      while (true) {
                        try (Communicator pair = world.split(world.rank() / 2, 0)) {
                          assertEquals(2, pair.allReduce(1, SUM));
                        }
                      }
                    });
            assertFalse(failure instanceof CclTimeoutException, failure::toString);
            assertMentions(failure, "enough");
            // The shrink keeps every rank open, because a close would end the others' waits and
            // hide a hang.
            try (Communicator again = world.shrink()) {
              assertEquals(4, again.size());
            }
          });
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anotherThreadEndsAShrinkThatWaits(boolean closes) {
    AtomicBoolean ended = new AtomicBoolean();
    ThreadRanks.run(
        2,
        world -> {
          if (world.rank() == 1) {
            Thread shrinker = Thread.currentThread();
            Thread.startVirtualThread(
                () -> {
                  until(() -> isIn(shrinker, "awaitChange"));
                  if (closes) {
                    world.close();
                  } else {
                    world.abort("enough");
                  }
                });
            assertMentions(
                assertThrows(CclException.class, world::shrink), closes ? "closed" : "enough");
            ended.set(true);
          }
          until(ended::get);
        });
  }

  @Test
  void anAbortEndsAShrinkThatStillWaitsForAnEarlierCall() {
    AtomicBoolean ended = new AtomicBoolean();
    ThreadRanks.run(
        2,
        world -> {
          Thread shrinker = Thread.currentThread();
          AtomicBoolean inStep = new AtomicBoolean();
          ShardStep<Integer> step =
              (_, _) -> {
                inStep.set(true);
                if (world.rank() == 1) {
                  until(() -> isIn(shrinker, "waitForLock"));
                  world.abort("enough");
                }
              };
          Request earlier =
              world.async().allReduceSharded(DeviceBuffer.wrap(new int[2]), SUM, step);
          if (world.rank() == 1) {
            until(inStep::get);
            assertMentions(assertThrows(CclException.class, world::shrink), "enough");
            ended.set(true);
          }
          until(ended::get);
          assertThrows(CclException.class, earlier::await);
        });
  }

  private static boolean isIn(Thread thread, String method) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getMethodName().equals(method));
  }
}
