package io.ccl.tests.api;

import static io.ccl.ReduceOp.SUM;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.until;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.Request;
import io.ccl.ShardStep;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the step of a sharded all-reduce may do while it holds the communicator. */
class ShardStepTest {
  @Test
  void aBackgroundStepPassesItsShardToAnotherCommunicator() {
    ThreadRanks.run(
        4,
        world -> {
          try (Communicator row = world.split(world.rank() / 2, 0);
              Communicator column = world.split(world.rank() % 2, 0)) {
            int[] data = IntStream.range(0, 7).map(i -> i << world.rank()).toArray();
            row.async()
                .allReduceSharded(
                    DeviceBuffer.wrap(data), SUM, (shard, _) -> column.allReduce(shard, SUM))
                .await();
            assertArrayEquals(IntStream.range(0, 7).map(i -> 15 * i).toArray(), data);
          }
        });
  }

  @Test
  void aStepIsRefusedANonBlockingCollective() {
    ThreadRanks.run(
        2,
        world -> {
          int[] norm = {1 + world.rank()};
          ShardStep<Integer> step =
              (_, _) -> {
                assertMentions(
                    assertThrows(
                        IllegalStateException.class, () -> world.async().allReduce(norm, SUM)),
                    "blocking form");
                world.allReduce(norm, SUM);
              };
          Request sharded =
              world.async().allReduceSharded(DeviceBuffer.wrap(new int[2]), SUM, step);
          assertEquals(30, world.async().allReduce(10 + 10 * world.rank(), SUM).result());
          sharded.await();
          assertEquals(3, norm[0]);
        });
  }

  @Test
  void pollingInAStepDoesNotRunLaterCollectivesEarly() {
    ThreadRanks.run(
        2,
        world -> {
          int[] norm = {1 + world.rank()};
          int[] later = {10 + 10 * world.rank()};
          CompletableFuture<Request> queued = new CompletableFuture<>();
          ShardStep<Integer> step =
              (_, _) -> {
                if (world.rank() == 0) {
                  assertFalse(queued.join().isDone());
                }
                world.allReduce(norm, SUM);
              };
          Request sharded =
              world.async().allReduceSharded(DeviceBuffer.wrap(new int[2]), SUM, step);
          queued.complete(world.async().allReduce(later, SUM));
          Request.awaitAll(sharded, queued.join());
          assertEquals(3, norm[0]);
          assertEquals(30, later[0]);
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStepThatLeavesACallPendingOnItsShardFails(boolean inBackground) {
    ThreadRanks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          try (Communicator other = world.duplicate()) {
            DeviceBuffer<Integer> data = DeviceBuffer.wrap(new int[2]);
            ShardStep<Integer> step =
                (shard, _) -> {
                  var _ = other.async().receive(shard, peer, 0);
                };
            CclException failure =
                assertThrows(
                    CclException.class,
                    () -> {
                      if (inBackground) {
                        world.async().allReduceSharded(data, SUM, step).await();
                      } else {
                        world.allReduceSharded(data, SUM, step);
                      }
                    });
            assertMentions(failure, "await its request");
            other.abort("the message never comes");
          }
        });
  }

  @Test
  void messagesProgressWhileAStepPollsThem() {
    ThreadRanks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          int[] sent = IntStream.range(0, 1 << 18).map(i -> i + world.rank()).toArray();
          int[] received = new int[sent.length];
          world.allReduceSharded(
              DeviceBuffer.wrap(new int[2]),
              SUM,
              (_, _) -> {
                Request swap =
                    world
                        .async()
                        .sendReceive(
                            DeviceBuffer.wrap(sent), peer, DeviceBuffer.wrap(received), peer, 0);
                if (world.rank() == 0) {
                  until(swap::isDone);
                } else {
                  assertTrue(swap.await(ThreadRanks.DEADLINE));
                }
              });
          assertArrayEquals(IntStream.range(0, sent.length).map(i -> i + peer).toArray(), received);
        });
  }
}
