package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A call that races with {@code close} is either refused, or returns a request that completes. */
class CloseRaceTest {
  private static final int RACES = 400;

  @ParameterizedTest
  @ValueSource(strings = {"collective", "send", "receive"})
  @Execution(ExecutionMode.CONCURRENT)
  void everyRequestCompletes(String kind) throws Exception {
    Random random = new Random(1);
    try (Communicator world = Ccl.join(ThreadRanks.options().build())) {
      for (int race = 0; race < RACES; race++) {
        Communicator child = world.duplicate();
        AtomicReference<Request> last = new AtomicReference<>();
        CountDownLatch started = new CountDownLatch(1);
        Thread caller =
            Thread.ofPlatform()
                .start(
                    () -> {
                      try {
                        for (int call = 0; call < 2_000; call++) {
                          last.set(start(child, kind));
                          started.countDown();
                        }
                      } catch (IllegalStateException closed) {
                        assertMentions(closed, "closed");
                      }
                    });
        started.await();
        LockSupport.parkNanos(random.nextInt(300_000));
        child.close();
        caller.join();
        Future<Boolean> ended = last.get().toFuture().handle((_, _) -> true);
        assertTrue(ended.get(30, TimeUnit.SECONDS));
      }
    }
  }

  private static Request start(Communicator world, String kind) {
    DeviceBuffer<Integer> data = DeviceBuffer.wrap(new int[1]);
    return switch (kind) {
      case "collective" -> world.async().allReduce(data, ReduceOp.SUM);
      case "send" -> world.async().send(data, 0, 1);
      default -> world.async().receive(data, 0, 1);
    };
  }
}
