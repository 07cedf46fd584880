package io.ccl.tests.conformance;

import static io.ccl.DataType.INT32;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.Message;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Long messages between devices go through the backend's native library, which like NCCL has no
 * buffering and no tags.
 */
class DeviceToDeviceMessagesTest {
  private static final int COUNT = 20_000;
  private static final String LIBRARY = "fake-gpu";

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 4, 5})
  void shiftsAlongRandomCyclesMixWithCollectives(int size) {
    run(
        size,
        world -> {
          Random common = new Random(size);
          Random own = new Random(world.rank());
          DeviceBuffer<Integer> in = world.allocate(INT32, COUNT);
          DeviceBuffer<Integer> out = world.allocate(INT32, COUNT);
          for (int step = 0; step < 60; step++) {
            List<Integer> cycle = new ArrayList<>(IntStream.range(0, size).boxed().toList());
            Collections.shuffle(cycle, common);
            int at = cycle.indexOf(world.rank());
            int source = cycle.get((at + size - 1) % size);
            in.write(values(world.rank(), step));
            LockSupport.parkNanos(own.nextLong(3) * own.nextLong(300_000));
            world.sendReceive(in, cycle.get((at + 1) % size), out, source, step);
            assertEquals(LIBRARY, world.lastStats().transport());
            assertHolds(source, step, out);
            if (common.nextInt(4) == 0) {
              assertEquals(size * (size - 1) / 2, world.allReduce(world.rank(), ReduceOp.SUM));
            }
          }
        });
  }

  @Test
  void aReceiverTakesAnySourceAndAnyLength() {
    run(
        4,
        world -> {
          if (world.rank() > 0) {
            world.send(filled(world, 0), 0, 5);
          }
          for (int i = 1; world.rank() == 0 && i < world.size(); i++) {
            try (Message<Integer> message =
                world.receiveVariable(INT32, Communicator.ANY_SOURCE, 5)) {
              assertHolds(message.source(), 0, message.data());
            }
          }
          assertEquals(LIBRARY, world.lastStats().transport());
        });
  }

  /**
   * The collective cannot complete before the message does, so the message must not wait for it.
   */
  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aMessageOvertakesAPendingCollectiveByWayOfHostMemory(int early) {
    run(
        2,
        world -> {
          int[] sum = {world.rank() + 1};
          Request pending =
              world.rank() == early ? world.async().allReduce(sum, ReduceOp.SUM) : null;
          DeviceBuffer<Integer> data = filled(world, 3);
          if (world.rank() == 0) {
            world.send(data, 1, 0);
          } else {
            world.receive(data, 0, 0);
          }
          assertNotEquals(LIBRARY, world.lastStats().transport());
          (pending == null ? world.async().allReduce(sum, ReduceOp.SUM) : pending).await();
          assertHolds(0, 3, data);
          assertEquals(3, sum[0]);
        });
  }

  private static void run(int ranks, Consumer<Communicator> body) {
    Ccl.run(
        ranks,
        CclOptions.builder()
            .backend(new OpaqueBackend("exchanging", FakeGpuCollectives::new))
            .timeout(Duration.ofSeconds(30))
            .build(),
        body);
  }

  private static DeviceBuffer<Integer> filled(Communicator world, int step) {
    DeviceBuffer<Integer> buffer = world.allocate(INT32, COUNT);
    buffer.write(values(world.rank(), step));
    return buffer;
  }

  private static int[] values(int rank, int step) {
    return IntStream.range(0, COUNT).map(i -> 1000 * i + 10 * step + rank).toArray();
  }

  private static void assertHolds(int rank, int step, DeviceBuffer<Integer> buffer) {
    int[] found = new int[COUNT];
    buffer.read(found);
    assertArrayEquals(values(rank, step), found);
  }
}
