package io.ccl.backend.nccl;

import static io.ccl.DataType.INT32;
import static io.ccl.backend.nccl.Checks.await;
import static io.ccl.backend.nccl.Checks.input;
import static io.ccl.backend.nccl.Checks.interop;
import static io.ccl.backend.nccl.Checks.onGpu;
import static io.ccl.backend.nccl.Checks.read;
import static io.ccl.backend.nccl.Checks.refused;
import static io.ccl.backend.nccl.Checks.sum;
import static io.ccl.backend.nccl.standin.StandIns.options;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.PreparedCalls;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.standin.StandIns;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Several calls on the card at once: queued on a stream, grouped, or in the background. */
@ExtendWith(StandIns.class)
class QueuedCallsTest {
  private static final int COUNT = 300;
  private static final int LONG = 30_001;

  @ParameterizedTest
  @CsvSource({"22803, 512MiB", "21801, 256"})
  void callsQueueWhileThePeerHasMadeNone(int version, String piece) {
    StandIns.set("nccl_version", version);
    CountDownLatch queued = new CountDownLatch(1);
    Ccl.run(
        2,
        options("nccl").setting("nccl.piece", piece).build(),
        world -> {
          int peer = 1 - world.rank();
          DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), COUNT));
          DeviceBuffer<Integer> other = world.allocate(INT32, COUNT);
          if (world.rank() == 1) {
            await(queued);
          }
          try (Application application = new Application(world.rank())) {
            StreamCommunicator stream = interop(world).queueOnStream(world, application.stream());
            List<Request> requests = new ArrayList<>();
            requests.add(stream.sendReceive(data, peer, other, peer));
            for (int i = 0; i < 3; i++) {
              requests.add(stream.allReduce(data, ReduceOp.SUM));
            }
            requests.add(world.rank() == 0 ? stream.send(other, 1) : stream.receive(other, 0));
            if (world.rank() == 0) {
              assertFalse(requests.getFirst().isDone());
              assertThrows(IllegalStateException.class, () -> world.allReduce(data, ReduceOp.SUM));
              queued.countDown();
            }
            requests.forEach(Request::await);
          }
          assertArrayEquals(times(4, sum(2, COUNT)), read(data));
          assertArrayEquals(input(1, COUNT), read(other));
        });
  }

  @ParameterizedTest
  @CsvSource({"nccl, true", "nccl, false", "cuda, true"})
  void callsThatWaitOnTheHostKeepTheirPlace(String backend, boolean queue) {
    Ccl.run(
        3,
        options(backend).build(),
        world -> {
          int source = (world.rank() + 2) % 3;
          CudaInterop cuda = interop(world);
          StreamCommunicator stream =
              queue ? cuda.queueOnStream(world, 0) : cuda.onStream(world, 0);
          for (int round = 0; round < 20; round++) {
            List<DeviceBuffer<Integer>> data =
                IntStream.range(0, 6).mapToObj(_ -> onGpu(world, input(world.rank(), 6))).toList();
            List.of(
                    stream.allReduce(data.get(0), ReduceOp.SUM),
                    world.async().broadcast(data.get(1), 2),
                    stream.sendReceive(data.get(2), (world.rank() + 1) % 3, data.get(3), source),
                    stream.allToAll(data.get(4), data.get(4)),
                    stream.broadcast(data.get(5), 1))
                .forEach(Request::await);
            assertArrayEquals(sum(3, 6), read(data.get(0)));
            assertArrayEquals(input(2, 6), read(data.get(1)));
            assertArrayEquals(input(source, 6), read(data.get(3)));
            assertEquals(input(2, 6)[2 * world.rank()], read(data.get(4))[4]);
            assertArrayEquals(input(1, 6), read(data.get(5)));
          }
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"nccl", "cuda"})
  void aMessageOfAnotherLengthIsAMismatch(String backend) {
    refused(
        MismatchException.class,
        () ->
            Ccl.run(
                2,
                options(backend).build(),
                world -> {
                  DeviceBuffer<Integer> data = world.allocate(INT32, 5 + world.rank());
                  StreamCommunicator stream = interop(world).onStream(world, 0);
                  (world.rank() == 0 ? stream.send(data, 1) : stream.receive(data, 0)).await();
                }),
        "rank 0 sends 5 elements of int32, but rank 1 receives 6");
  }

  @Test
  void aQueuedCallThatDiffersFailsItsRequest() {
    // Only rank 0 launches: rank 1 makes the check first.
    refused(
        MismatchException.class,
        () ->
            Ccl.run(
                2,
                options("nccl").build(),
                world -> {
                  DeviceBuffer<Integer> data = world.allocate(INT32, 5 + world.rank());
                  if (world.rank() == 0) {
                    interop(world).queueOnStream(world, 0).allReduce(data, ReduceOp.SUM).await();
                  } else {
                    world.allReduce(data, ReduceOp.SUM);
                  }
                }));
  }

  @Test
  void anAbortEndsAllQueuedCallsAndFreesTheStream() {
    CountDownLatch aborted = new CountDownLatch(1);
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          Communicator child = world.duplicate();
          world.barrier();
          if (world.rank() == 0) {
            try (Application application = new Application(0)) {
              DeviceBuffer<Integer> data = world.allocate(INT32, COUNT);
              StreamCommunicator stream = interop(world).queueOnStream(child, application.stream());
              List<Request> requests = List.of(stream.broadcast(data, 1), stream.receive(data, 1));
              child.abort("enough");
              requests.forEach(request -> refused(CclException.class, request::await, "enough"));
              application.synchronize();
            }
            aborted.countDown();
          }
          await(aborted);
          child.close();
        });
  }

  @Test
  void preparedCallsAreOneGroupUntilOneNeedsAnothersResult() {
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          int rank = world.rank();
          DeviceBuffer<Integer> summed = onGpu(world, input(rank, COUNT));
          DeviceBuffer<Integer> spread = DeviceBuffer.wrap(input(rank, COUNT));
          DeviceBuffer<Integer> own = onGpu(world, input(rank, COUNT));
          DeviceBuffer<Integer> all = world.allocate(INT32, 2 * COUNT);
          DeviceBuffer<Integer> twice = world.allocate(INT32, COUNT);
          PreparedCalls step =
              world.prepare(
                  calls -> {
                    calls.allReduce(summed, ReduceOp.SUM);
                    calls.broadcast(spread, 1);
                    calls.allGather(own, all);
                    calls.allReduce(rank == 0 ? summed : own, twice, ReduceOp.SUM);
                  });
          world.barrier();
          long launches = StandIns.get("nccl_launches");
          world.barrier();
          step.run();
          world.barrier();
          assertEquals(2 * 2, StandIns.get("nccl_launches") - launches);
          assertArrayEquals(sum(2, COUNT), read(summed));
          assertArrayEquals(input(1, COUNT), read(spread));
          assertArrayEquals(input(1, COUNT), read(all.slice(COUNT, COUNT)));
          assertEquals(sum(2, COUNT)[7] + input(1, COUNT)[7], read(twice)[7]);
        });
  }

  @Test
  void nonBlockingMessagesGoFromCardToCard() {
    Ccl.run(
        3,
        options("nccl").build(),
        world -> {
          List<Request> requests = new ArrayList<>();
          DeviceBuffer<Integer> mine = onGpu(world, input(world.rank(), LONG));
          DeviceBuffer<Integer> got = world.allocate(INT32, 2 * LONG);
          for (int distance = 1; distance < 3; distance++) {
            int source = (world.rank() + 3 - distance) % 3;
            requests.add(world.async().receive(got.slice((distance - 1L) * LONG, LONG), source, 0));
            requests.add(world.async().send(mine, (world.rank() + distance) % 3, 0));
          }
          for (Request request : requests) {
            request.await();
            assertEquals("nccl", request.stats().transport());
          }
          assertArrayEquals(input((world.rank() + 2) % 3, LONG), read(got.slice(0, LONG)));
          assertArrayEquals(input((world.rank() + 1) % 3, LONG), read(got.slice(LONG, LONG)));
        });
  }

  @Test
  void aMessageAvoidsTheCardWhileAnotherCommunicatorsCollectiveWaits() {
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), LONG));
          DeviceBuffer<Integer> small = world.allocate(INT32, 1);
          try (Communicator other = world.duplicate()) {
            if (world.rank() == 0) {
              Request waiting = other.async().allReduce(small, ReduceOp.SUM);
              world.send(data, 1, 0);
              assertNotEquals("nccl", world.lastStats().transport());
              waiting.await();
            } else {
              world.receive(data, 0, 0);
              other.allReduce(small, ReduceOp.SUM);
            }
          }
          assertArrayEquals(input(0, LONG), read(data));
        });
  }

  private static int[] times(int factor, int[] values) {
    return Arrays.stream(values).map(value -> factor * value).toArray();
  }
}
