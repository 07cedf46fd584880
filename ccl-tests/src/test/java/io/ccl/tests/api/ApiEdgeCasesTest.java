package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Unusual programs that rely on the exact wording of one of the API's guarantees. */
class ApiEdgeCasesTest {
  @Test
  void overlapIsDetectedThroughAReadOnlyView() {
    int block = 200_000;
    ThreadRanks.run(
        2,
        world -> {
          int[] data = IntStream.range(0, 2 * block).map(i -> 2 * i + world.rank()).toArray();
          DeviceBuffer<Integer> view =
              DeviceBuffer.wrap(DataType.INT32, MemorySegment.ofArray(data).asReadOnly());
          DeviceBuffer<Integer> out = DeviceBuffer.wrap(data);
          assertThrows(
              IllegalArgumentException.class,
              () -> world.allToAll(view.slice(0, 4), out.slice(1, 4)));
          world.allToAll(view, out);
          assertArrayEquals(
              IntStream.range(0, 2 * block)
                  .map(i -> 2 * (world.rank() * block + i % block) + i / block)
                  .toArray(),
              data);
        });
  }

  @Test
  void aFailedCallReturnsOnlyAfterPeersStopReadingItsBuffer() {
    AtomicBoolean reading = new AtomicBoolean();
    ThreadRanks.run(
        2,
        world -> {
          ReduceOp slow =
              ReduceOp.ofIntegers(
                      "slow",
                      (a, b) -> {
                        if (a + b == 7) {
                          reading.set(true);
                          world.abort("enough");
                          ThreadRanks.pause(300);
                          reading.set(false);
                        }
                        return a + b;
                      })
                  .commutative();
          int[] data = new int[1 << 18];
          data[0] = 3 + world.rank();
          assertThrows(
              CclException.class,
              () -> {
                world.reduce(DeviceBuffer.wrap(data), slow, 0);
                world.barrier();
              });
          assertFalse(reading.get());
        });
  }

  @Test
  void aRootLearnsAtCloseThatNobodyJoinedItsBroadcast() {
    CclException failure =
        assertThrows(
            CclException.class,
            () ->
                ThreadRanks.run(
                    2,
                    world -> {
                      if (world.rank() == 0) {
                        world.broadcast(new int[1], 0);
                      }
                    }));
    ThreadRanks.assertMentions(failure, "rank 1", "broadcast");
  }

  @Test
  void shortMessagesAreBufferedBatchAfterBatch() {
    ThreadRanks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          int[] data = new int[16 << 10];
          for (int batch = 0; batch < 4; batch++) {
            for (int i = 0; i < 12; i++) {
              data[0] = 100 * world.rank() + i;
              world.send(DeviceBuffer.wrap(data), peer, batch);
            }
            for (int i = 0; i < 12; i++) {
              world.receive(DeviceBuffer.wrap(data), peer, batch);
              assertEquals(100 * peer + i, data[0]);
            }
            world.barrier();
          }
        });
  }

  @Test
  void shortSendsDoNotWaitForAReceiverBusyOnAnotherCommunicator() {
    ThreadRanks.run(
        2,
        world -> {
          try (Communicator other = world.duplicate()) {
            int[] one = new int[1];
            for (one[0] = 0; world.rank() == 0 && one[0] < 500; one[0]++) {
              world.send(DeviceBuffer.wrap(one), 1, 0);
            }
            other.barrier();
            for (int i = 0; world.rank() == 1 && i < 500; i++) {
              world.receive(DeviceBuffer.wrap(one), 0, 0);
              assertEquals(i, one[0]);
            }
          }
        });
  }

  @Test
  void aMessageInConfinedMemoryDoesNotWaitForAPendingCollective() {
    ThreadRanks.run(
        2,
        world -> {
          int[] sum = {world.rank() + 1};
          int[] own = {70 + world.rank()};
          try (Arena arena = Arena.ofConfined()) {
            DeviceBuffer<Integer> in = DeviceBuffer.wrap(DataType.INT32, arena.allocate(4));
            DeviceBuffer<Integer> out = DeviceBuffer.wrap(DataType.INT32, arena.allocate(4));
            in.write(own);
            Request early = world.rank() == 0 ? world.async().allReduce(sum, ReduceOp.SUM) : null;
            world.sendReceive(in, 1 - world.rank(), out, 1 - world.rank(), 0);
            (early == null ? world.async().allReduce(sum, ReduceOp.SUM) : early).await();
            out.read(own);
          }
          assertEquals(71 - world.rank(), own[0]);
          assertEquals(3, sum[0]);
        });
  }

  @Test
  void closeMovesMessagesThatAPeerNeedsBeforeItsLastCall() {
    ThreadRanks.run(
        2,
        world -> {
          int[] data = new int[16 << 10];
          ThreadRanks.pause(300L * world.rank());
          for (int i = 0; i < 12; i++) {
            if (world.rank() == 0) {
              data[0] = i;
              world.send(DeviceBuffer.wrap(data), 1, 0);
            } else {
              world.receive(DeviceBuffer.wrap(data), 0, 0);
              assertEquals(i, data[0]);
            }
          }
          int[] word = {7 - world.rank()};
          world.broadcast(word, 0);
          assertEquals(7, word[0]);
        });
  }

  @Test
  void aRootLearnsAtCloseOfAMissedBroadcastThoughAnotherRankFailedFirst() {
    CountDownLatch sent = new CountDownLatch(1);
    CountDownLatch failed = new CountDownLatch(1);
    ThreadRanks.run(
        3,
        world -> {
          if (world.rank() == 0) {
            world.broadcast(new int[1], 0);
            sent.countDown();
            ThreadRanks.until(() -> failed.getCount() == 0);
            ThreadRanks.assertMentions(
                assertThrows(PeerFailedException.class, world::close), "rank 1");
          } else if (world.rank() == 1) {
            ThreadRanks.until(() -> sent.getCount() == 0);
          } else {
            world.broadcast(new int[1], 0);
            assertThrows(PeerFailedException.class, world::barrier);
            failed.countDown();
          }
        });
  }

  @Test
  @Execution(ExecutionMode.CONCURRENT)
  void messagesThatNobodyAwaitsYetDoNotTimeOut() {
    Ccl.run(
        2,
        ThreadRanks.options().timeout(Duration.ofSeconds(2)).build(),
        world -> {
          int peer = 1 - world.rank();
          int[] sent = IntStream.range(0, 1 << 18).map(i -> i + world.rank()).toArray();
          int[] received = new int[sent.length];
          int[] word = {0};
          Request sending = world.async().send(DeviceBuffer.wrap(sent), peer, 1);
          Request receiving = world.async().receive(DeviceBuffer.wrap(word), peer, 2);
          ThreadRanks.pause(3500);
          world.send(DeviceBuffer.wrap(new int[] {5 + peer}), peer, 2);
          world.receive(DeviceBuffer.wrap(received), peer, 1);
          Request.awaitAll(sending, receiving);
          assertEquals(5 + world.rank(), word[0]);
          assertArrayEquals(IntStream.range(0, sent.length).map(i -> i + peer).toArray(), received);
        });
  }

  @Test
  @Execution(ExecutionMode.CONCURRENT)
  void aPolledReceiveTimesOut() {
    CountDownLatch ended = new CountDownLatch(1);
    Ccl.run(
        2,
        ThreadRanks.options().timeout(Duration.ofSeconds(2)).build(),
        world -> {
          if (world.rank() == 0) {
            Request request = world.async().receive(DeviceBuffer.wrap(new int[1]), 1, 0);
            ThreadRanks.until(request::isDone);
            assertThrows(CclTimeoutException.class, request::await);
            ended.countDown();
          } else {
            ThreadRanks.until(() -> ended.getCount() == 0);
            world.abort();
          }
        });
  }

  @Test
  @Execution(ExecutionMode.CONCURRENT)
  void aPrepostedReceiveDoesNotTimeOutWhileOtherCallsRun() {
    Ccl.run(
        2,
        ThreadRanks.options().timeout(Duration.ofSeconds(2)).build(),
        world -> {
          int[] stop = {0};
          Request posted = world.async().receive(DeviceBuffer.wrap(stop), 1 - world.rank(), 9);
          for (int step = 0; step < 30; step++) {
            ThreadRanks.pause(100);
            world.barrier();
          }
          world.send(DeviceBuffer.wrap(new int[] {world.rank() + 1}), 1 - world.rank(), 9);
          posted.await();
          assertEquals(2 - world.rank(), stop[0]);
        });
  }
}
