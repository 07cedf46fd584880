package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that are threads get the same report of a peer's failure as ranks that are processes. */
class FailureReportBetweenThreadsTest {
  @ParameterizedTest
  @ValueSource(ints = {8_000, 24_000_000})
  void anAbortsReasonIsTruncatedAtTheLimit(int length) {
    ThreadRanks.run(
        2,
        world -> {
          if (world.rank() == 0) {
            world.abort("x".repeat(length));
          } else {
            String text = assertThrows(PeerFailedException.class, world::barrier).getMessage();
            assertTrue(text.endsWith("x".repeat(8_000)));
            assertEquals(Math.min(8_192, text.indexOf("xxxx") + length), text.length());
          }
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "broadcast", "allReduce", "reduce"})
  void theRankThatClosedItsArenaIsBlamed(String call) {
    int count = 1 << 20;
    CountDownLatch closed = new CountDownLatch(1);
    ThreadRanks.run(
        2,
        world -> {
          if (world.rank() == 0) {
            Request request;
            try (Arena arena = Arena.ofShared()) {
              request = start(world, call, arena.allocate(4L * count, 8));
              // Long enough for the progress thread to have lent the memory.
              ThreadRanks.pause(200);
            }
            closed.countDown();
            assertThrows(CclException.class, request::await);
          } else {
            ThreadRanks.until(() -> closed.getCount() == 0);
            Request request = start(world, call, Arena.ofAuto().allocate(4L * count, 8));
            assertEquals(0, assertThrows(PeerFailedException.class, request::await).rank());
          }
        });
  }

  private static Request start(Communicator world, String call, MemorySegment memory) {
    DeviceBuffer<Integer> data = DeviceBuffer.wrap(DataType.INT32, memory);
    return switch (call) {
      case "send" ->
          world.rank() == 0 ? world.async().send(data, 1, 0) : world.async().receive(data, 0, 0);
      case "broadcast" -> world.async().broadcast(data, 0);
      case "reduce" -> world.async().reduce(data, data, ReduceOp.SUM, 1);
      default -> world.async().allReduce(data, ReduceOp.SUM);
    };
  }
}
