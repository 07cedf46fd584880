package io.ccl.tests.api;

import static io.ccl.DataType.FLOAT32;
import static io.ccl.ReduceOp.MAX;
import static io.ccl.ReduceOp.SUM;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.PreparedCalls;
import java.lang.management.ManagementFactory;
import java.util.List;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Counts the bytes that repeated calls allocate on their own thread. */
@Timeout(120)
class NoGarbageTest {
  private static final int CALLS = 200;
  private static final int RECEIVED_BYTES = 32;

  @ParameterizedTest
  @ValueSource(ints = {1, 5_000, 100_000})
  void blockingAndPreparedCallsAllocateAtMostTheirResult(int count) {
    ThreadRanks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          DeviceBuffer<Float> data = world.allocate(FLOAT32, count);
          DeviceBuffer<Float> edge = DeviceBuffer.wrap(new float[count]);
          DeviceBuffer<Float> halo = DeviceBuffer.wrap(new float[count]);
          List<DeviceBuffer<Float>> parts = List.of(data, halo);
          assertAllocates(0, world, () -> world.allReduce(data, SUM));
          assertAllocates(0, world, () -> world.allReduce(1.0, SUM));
          assertAllocates(0, world, () -> world.allReduceBucketed(parts, SUM));
          assertAllocates(
              RECEIVED_BYTES, world, () -> world.sendReceive(edge, peer, halo, peer, 1));
          assertAllocates(
              RECEIVED_BYTES,
              world,
              () -> {
                if (world.rank() == 0) {
                  world.send(parts, peer, 2);
                  world.receive(data, peer, 3);
                } else {
                  world.receive(parts, Communicator.ANY_SOURCE, 2);
                  world.send(data, peer, 3);
                }
              });
          try (PreparedCalls step =
              world.prepare(
                  calls -> {
                    calls.sendReceive(edge, peer, halo, peer, 4);
                    calls.allReduce(data, SUM);
                    calls.allReduce(new float[2], SUM);
                    calls.allGather(
                        DeviceBuffer.wrap(new int[world.rank()]),
                        DeviceBuffer.wrap(new int[1]),
                        new long[] {0, 1});
                  })) {
            assertAllocates(0, world, step::run);
          }
        });
  }

  /** A stall, or a kernel's first use, allocates too. So one clean round of several is enough. */
  private static void assertAllocates(int bytesEach, Communicator world, Runnable call) {
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long least = Long.MAX_VALUE;
    for (int round = 0; round < 20 && least > bytesEach; round++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int i = 0; i < CALLS; i++) {
        call.run();
      }
      least = world.allReduce((threads.getCurrentThreadAllocatedBytes() - before) / CALLS, MAX);
    }
    assertTrue(least <= bytesEach, least + " bytes a call");
  }
}
