package io.ccl.tests.api;

import static io.ccl.ReduceOp.SUM;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.until;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.AsyncCommunicator;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import io.ccl.Request;
import io.ccl.ValueRequest;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Progress, buffer ownership and failures of non-blocking calls. */
class AsyncTest {
  @Test
  void callsProgressWhileNobodyWaits() {
    ThreadRanks.run(
        3,
        world -> {
          int[] data = IntStream.range(0, 1 << 20).map(i -> i + world.rank()).toArray();
          int[] arrived = new int[1 << 20];
          int[] outgoing = data.clone();
          Request reduced = world.async().allReduce(data, SUM);
          Request passed =
              world
                  .async()
                  .sendReceive(
                      DeviceBuffer.wrap(outgoing),
                      (world.rank() + 2) % 3,
                      DeviceBuffer.wrap(arrived),
                      (world.rank() + 1) % 3,
                      0);
          until(() -> reduced.isDone() && passed.isDone());
          assertArrayEquals(IntStream.range(0, 1 << 20).map(i -> 3 * i + 3).toArray(), data);
          assertEquals(77 + (world.rank() + 1) % 3, arrived[77]);
        });
  }

  @Test
  void aPendingCallsBuffersCannotBeClosedOrWrittenByAnotherCall() {
    AtomicBoolean checked = new AtomicBoolean();
    ThreadRanks.run(
        2,
        world -> {
          DeviceBuffer<Integer> in = world.allocate(DataType.INT32, 2);
          in.write(new int[] {1 + world.rank(), 10});
          int[] out = new int[2];
          int[] other = new int[2];
          until(() -> world.rank() == 0 || checked.get());
          AsyncCommunicator async = world.async();
          Request request = async.allReduce(in, DeviceBuffer.wrap(out), SUM);
          if (world.rank() == 0) {
            try {
              assertFalse(request.await(Duration.ofMillis(10)));
              assertThrows(IllegalStateException.class, in::close);
              assertThrows(IllegalStateException.class, () -> async.allReduce(in.slice(1, 1), SUM));
              assertThrows(IllegalStateException.class, () -> async.receive(in, 1, 0));
              // Another wrapper of the same array is the same memory.
              DeviceBuffer<Integer> alias = DeviceBuffer.wrap(out);
              assertThrows(IllegalStateException.class, () -> world.send(alias, 1, 0));
              assertThrows(
                  IllegalStateException.class, () -> async.allReduceBucketed(List.of(alias), SUM));
              assertThrows(IllegalStateException.class, () -> async.allGatherVariable(alias));
            } finally {
              checked.set(true);
            }
          }
          Request.awaitAll(request, async.allReduce(in, DeviceBuffer.wrap(other), SUM));
          assertArrayEquals(new int[] {3, 20}, out);
          assertArrayEquals(out, other);
          in.close();
        });
  }

  @Test
  void aBlockingCallIsRefusedABufferThatAReceiveIsWaitingToFill() {
    ThreadRanks.run(
        1,
        world -> {
          int[] data = new int[2];
          DeviceBuffer<Integer> buffer = DeviceBuffer.wrap(data);
          Request request = world.async().receive(buffer, 0, 0);
          assertThrows(IllegalStateException.class, () -> world.allReduce(data, SUM));
          assertThrows(IllegalStateException.class, () -> world.allReduceSharded(buffer, SUM));
          world.send(DeviceBuffer.wrap(new int[] {4, 5}), 0, 0);
          request.await();
          assertArrayEquals(new int[] {4, 5}, data);
        });
  }

  @Test
  void onlyBlockingCallsAcceptConfinedMemory() {
    ThreadRanks.run(
        2,
        world -> {
          try (Arena arena = Arena.ofConfined()) {
            DeviceBuffer<Integer> data = DeviceBuffer.wrap(DataType.INT32, arena.allocate(4 << 20));
            assertMentions(
                assertThrows(
                    IllegalArgumentException.class, () -> world.async().allReduce(data, SUM)),
                "confined");
            assertThrows(IllegalArgumentException.class, () -> world.async().send(data, 0, 0));
            data.write(9, new int[] {world.rank() + 1});
            Request earlier = world.async().barrier();
            world.allReduce(data, SUM);
            world.allReduceSharded(data, SUM);
            earlier.await();
            TrialContext.expect(new double[] {6}, data.slice(9, 1));
          }
        });
  }

  @Test
  void countsListsAndBytesMayChangeOnceACallIsStarted() {
    AtomicBoolean changed = new AtomicBoolean();
    ThreadRanks.run(
        2,
        world -> {
          until(() -> world.rank() == 0 || changed.get());
          AsyncCommunicator async = world.async();
          Request holdsBackTheRest = async.barrier();
          long[] counts = {1, 1};
          int[] gathered = new int[2];
          int[] summed = {3};
          byte[] bytes = {(byte) (7 + world.rank())};
          List<DeviceBuffer<Integer>> list = new ArrayList<>(List.of(DeviceBuffer.wrap(summed)));
          Request gather =
              async.allGather(
                  DeviceBuffer.wrap(new int[] {bytes[0]}), DeviceBuffer.wrap(gathered), counts);
          Request bucket = async.allReduceBucketed(list, SUM);
          ValueRequest<byte[]> broadcast = async.broadcastBytes(bytes, 0);
          Arrays.fill(counts, 99);
          bytes[0] = 99;
          list.clear();
          changed.set(true);
          Request.awaitAll(holdsBackTheRest, gather, bucket);
          assertArrayEquals(new int[] {7, 8}, gathered);
          assertEquals(6, summed[0]);
          assertArrayEquals(new byte[] {7}, broadcast.resultFuture().join());
        });
  }

  @Test
  void aFailureReachesEveryPendingCallAndItsFuture() {
    AtomicBoolean queued = new AtomicBoolean();
    ThreadRanks.run(
        2,
        world -> {
          until(() -> world.rank() == 0 || queued.get());
          DeviceBuffer<Float> data = world.allocate(DataType.FLOAT32, 5 + world.rank());
          Request first = world.async().allReduce(data, SUM);
          Request second = world.rank() == 0 ? world.async().barrier() : first;
          queued.set(true);
          assertThrows(MismatchException.class, first::await);
          assertInstanceOf(
              MismatchException.class,
              assertThrows(CompletionException.class, second.toFuture()::join).getCause());
          data.close();
        });
  }

  @Test
  void aCallWhoseArenaHasClosedFailsAndSoDoLaterCalls() {
    AtomicBoolean closed = new AtomicBoolean();
    ThreadRanks.run(
        2,
        world -> {
          if (world.rank() == 1) {
            until(closed::get);
            assertThrows(
                PeerFailedException.class,
                () -> {
                  world.barrier();
                  world.allReduce(new int[1], SUM);
                });
            return;
          }
          world.async().barrier();
          Request onClosedArena;
          try (Arena arena = Arena.ofShared()) {
            onClosedArena =
                world.async().allReduce(DeviceBuffer.wrap(DataType.INT32, arena.allocate(4)), SUM);
          }
          Request next = world.async().allReduce(new int[1], SUM);
          closed.set(true);
          assertMentions(assertThrows(IllegalStateException.class, onClosedArena::await), "arena");
          assertMentions(assertThrows(CclException.class, next::await), "arena");
        });
  }

  @Test
  void aFailedChildLeavesItsParentUsable() {
    ThreadRanks.run(
        2,
        world -> {
          try (Communicator child = world.duplicate()) {
            assertThrows(
                MismatchException.class, () -> child.allReduce(new int[1 + world.rank()], SUM));
          }
          assertEquals(2, world.allReduce(1, SUM));
        });
  }

  @Test
  void aFullBucketGoesOutBeforeTheBackwardPassEnds() {
    ThreadRanks.run(
        2,
        world -> {
          int[][] layers = {{1}, {2}, {3}, {4}};
          List<DeviceBuffer<Integer>> gradients =
              Arrays.stream(layers).map(DeviceBuffer::wrap).toList();
          try (GradientReducer reducer =
              GradientReducer.builder(world, gradients).op(SUM).bucketBytes(8).build()) {
            assertEquals(2, reducer.buckets());
            reducer.markReady(2);
            reducer.markReady(3);
            until(() -> layers[2][0] == 6 && layers[3][0] == 8);
            reducer.markReady(0);
            assertMentions(
                assertThrows(IllegalStateException.class, () -> reducer.markReady(0)), "already");
            assertMentions(
                assertThrows(IllegalStateException.class, reducer::finish), "gradient 1");
            assertThrows(IndexOutOfBoundsException.class, () -> reducer.markReady(4));
            assertEquals(1, layers[0][0]);
            reducer.markReady(1);
            reducer.finish();
            assertArrayEquals(new int[][] {{2}, {4}, {6}, {8}}, layers);
          }
        });
  }
}
