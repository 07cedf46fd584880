package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Only time that the program spends waiting for a request counts toward the timeout. */
class RequestTimeoutTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(1);

  @ParameterizedTest
  @CsvSource({
    "receive, 0",
    "receive, 1",
    "receive, 15",
    "longSend, 1",
    "allReduce, 0",
    "allReduce, 15"
  })
  @Execution(ExecutionMode.CONCURRENT)
  void computingAfterAPollDoesNotCountAsWaiting(String call, int polls) {
    CountDownLatch computed = new CountDownLatch(1);
    run(
        world -> {
          int[] data = new int[call.equals("longSend") ? 100_000 : 1];
          data[0] = 3 + world.rank();
          if (world.rank() == 1) {
            ThreadRanks.until(() -> computed.getCount() == 0);
            start(world, call, data).await();
          } else {
            Request request = start(world, call, data);
            for (int tenth = 0; tenth < 15; tenth++) {
              assertFalse(tenth < polls && request.isDone());
              ThreadRanks.pause(100);
            }
            computed.countDown();
            request.await();
          }
          assertEquals(Map.of("receive", 4, "longSend", 3, "allReduce", 7).get(call), data[0]);
        });
  }

  @ParameterizedTest
  @CsvSource({
    "receive, timedAwait",
    "receive, future",
    "allReduce, timedAwait",
    "allReduce, future",
    "allReduce, poll",
    "allReduce, await"
  })
  @Execution(ExecutionMode.CONCURRENT)
  void everyWayOfWaitingTimesOut(String call, String way) {
    CountDownLatch ended = new CountDownLatch(1);
    run(
        world -> {
          if (world.rank() == 1) {
            ThreadRanks.until(() -> ended.getCount() == 0);
            world.abort();
            return;
          }
          try {
            Request request = start(world, call, new int[1]);
            assertThrows(CclTimeoutException.class, () -> waitFor(request, way));
          } finally {
            ended.countDown();
          }
        });
  }

  @Test
  void infrequentPollingDetectsThatThePeerHasClosed() {
    run(
        world -> {
          if (world.rank() == 0) {
            Request request = start(world, "receive", new int[1]);
            while (!request.isDone()) {
              ThreadRanks.pause(150);
            }
            assertMentions(
                assertThrows(PeerFailedException.class, request::await), "closed its communicator");
          }
        });
  }

  private static void waitFor(Request request, String way) {
    switch (way) {
      case "timedAwait" -> ThreadRanks.until(() -> request.await(Duration.ofMillis(200)));
      case "future" -> ThreadRanks.until(request.toFuture()::isDone);
      case "poll" -> ThreadRanks.until(request::isDone);
      default -> {}
    }
    request.await();
  }

  /** Starts rank 0's call, or the one that matches it on rank 1. */
  private static Request start(Communicator world, String call, int[] values) {
    DeviceBuffer<Integer> data = DeviceBuffer.wrap(values);
    if (call.equals("allReduce")) {
      return world.async().allReduce(data, ReduceOp.SUM);
    }
    int peer = 1 - world.rank();
    return call.equals("receive") == (world.rank() == 0)
        ? world.async().receive(data, peer, 0)
        : world.async().send(data, peer, 0);
  }

  private static void run(Consumer<Communicator> body) {
    Ccl.run(2, ThreadRanks.options().timeout(TIMEOUT).build(), body);
  }
}
