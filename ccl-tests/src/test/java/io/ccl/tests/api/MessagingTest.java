package io.ccl.tests.api;

import static io.ccl.Communicator.ANY_SOURCE;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.run;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclTimeoutException;
import io.ccl.ClaimedMessage;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.MessageSelector;
import io.ccl.MismatchException;
import io.ccl.Received;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.lang.foreign.Arena;
import java.nio.IntBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** What the conformance kit leaves out of selectors, records, offsets and subgroups. */
class MessagingTest {
  private record Sent(long tag, int value) {}

  private record Posted(long tag, long mask, IntBuffer room, Request request) {
    boolean takes(Sent message) {
      return ((message.tag ^ tag) & mask) == 0;
    }
  }

  /** A rank sends to itself, so that the order of events is known, and two lists are the oracle. */
  @Test
  void randomSendsReceivesClaimsAndCancelsMatchAsTwoListsDo() {
    run(
        1,
        world -> {
          Random random = new Random(15);
          List<Sent> unexpected = new ArrayList<>();
          List<Posted> posted = new ArrayList<>();
          for (int step = 1; step <= 30_000; step++) {
            long tag = random.nextInt(4);
            long mask = new long[] {-1, -1, 1, 2, 0}[random.nextInt(5)];
            MessageSelector selector = MessageSelector.masked(random.nextInt(2) - 1, tag, mask);
            int[] room = new int[1];
            Optional<Sent> oldest =
                unexpected.stream()
                    .filter(new Posted(tag, mask, IntBuffer.wrap(room), null)::takes)
                    .findFirst();
            // Phases of mostly sends and of mostly receives let both lists grow.
            int choice = random.nextInt(10) - (step / 100 % 2 == 0 ? 3 : -1);
            if (choice < 4) {
              Sent message = new Sent(tag, step);
              world.send(DeviceBuffer.wrap(new int[] {step}), 0, tag);
              posted.stream()
                  .filter(each -> each.takes(message))
                  .findFirst()
                  .ifPresentOrElse(
                      first -> {
                        posted.remove(first);
                        first.request.await();
                        assertEquals(message.value, first.room.get(0));
                      },
                      () -> unexpected.add(message));
            } else if (choice == 4) {
              Optional<ClaimedMessage> claimed = world.messages().tryClaim(selector);
              assertEquals(oldest.map(Sent::tag), claimed.map(Received::tag));
              if (claimed.isPresent()) {
                world.messages().receive(DeviceBuffer.wrap(room), claimed.get().selector());
                assertEquals(oldest.get().value, room[0]);
                unexpected.remove(oldest.get());
              }
            } else if (choice == 5 && !posted.isEmpty()) {
              assertTrue(posted.remove(random.nextInt(posted.size())).request.cancel());
            } else {
              Request request = world.messages().async().receive(DeviceBuffer.wrap(room), selector);
              if (oldest.isPresent()) {
                request.await();
                assertEquals(oldest.get().value, room[0]);
                unexpected.remove(oldest.get());
              } else {
                posted.add(new Posted(tag, mask, IntBuffer.wrap(room), request));
              }
            }
          }
          posted.forEach(each -> assertTrue(each.request.cancel()));
        });
  }

  @Test
  void aCancelThatRacesWithASendLosesNoMessage() {
    run(
        2,
        world -> {
          int[] value = new int[1];
          DeviceBuffer<Integer> buffer = DeviceBuffer.wrap(value);
          for (int i = 0; i < 2000; i++) {
            world.barrier();
            if (world.rank() == 0) {
              value[0] = i;
              world.send(buffer, 1, 1);
              continue;
            }
            Request receive = world.async().receive(buffer, 0, 1);
            if (receive.cancel()) {
              world.receive(buffer, 0, 1);
            } else {
              receive.await();
            }
            assertEquals(i, value[0]);
          }
        });
  }

  @Test
  void twoSynchronousSendsAreADeadlockUnlessOtherThreadsMayReceive() {
    DeviceBuffer<Integer> empty = DeviceBuffer.wrap(new int[0]);
    run(
        2,
        world ->
            assertMentions(
                assertThrows(
                    MismatchException.class,
                    () -> world.messages().sendSynchronous(empty, 1 - world.rank(), 1)),
                "deadlock",
                "synchronous"));
    run(
        2,
        world -> {
          world.messages().allowConcurrentCalls();
          int[] value = new int[1];
          CompletableFuture<Received> late =
              CompletableFuture.supplyAsync(
                  () -> world.receive(DeviceBuffer.wrap(value), ANY_SOURCE, 1),
                  CompletableFuture.delayedExecutor(400, TimeUnit.MILLISECONDS));
          try (Arena arena = Arena.ofConfined()) {
            DeviceBuffer<Integer> confined = DeviceBuffer.wrap(DataType.INT32, arena.allocate(4));
            confined.write(new int[] {10 + world.rank()});
            world.messages().sendSynchronous(confined, 1 - world.rank(), 1);
          }
          assertEquals(11 - world.rank(), late.join().source() + 10);
          assertEquals(11 - world.rank(), value[0]);
        });
  }

  @Test
  void awaitAnyTimesOutAndSpansCommunicators() {
    Ccl.run(
        2,
        ThreadRanks.options().timeout(Duration.ofSeconds(1)).build(),
        world -> {
          try (Communicator other = world.duplicate()) {
            if (world.rank() == 0) {
              other.send(DeviceBuffer.wrap(new int[1]), 1, 1);
              assertThrows(
                  CclTimeoutException.class,
                  () -> world.messages().probe(MessageSelector.anyTag(1).withoutDeadline()));
              return;
            }
            Request never = world.async().receive(DeviceBuffer.wrap(new int[1]), 0, 1);
            Request sent = other.async().receive(DeviceBuffer.wrap(new int[1]), 0, 1);
            assertEquals(1, Request.awaitAny(List.of(never, sent)));
            assertEquals(0, Request.awaitAny(List.of(never)));
            assertEquals(
                List.of(0), assertThrows(CclTimeoutException.class, never::await).missingRanks());
            assertFalse(never.cancel());
          }
        });
  }

  @Test
  void aSubgroupNamesTheMemberThatNeverCame() {
    Ccl.run(
        3,
        ThreadRanks.options().timeout(Duration.ofMillis(500)).build(),
        world -> {
          CclTimeoutException late =
              assertThrows(
                  CclTimeoutException.class,
                  world.rank() == 2
                      ? () -> world.messages().probe(MessageSelector.anyTag(0).withoutDeadline())
                      : () -> world.subgroup(List.of(0, 1, 2)));
          assertEquals(List.of(2), late.missingRanks());
        });
  }

  @Test
  void subgroupsOfDifferentListsTimeOutAsTheCommunicatorSays() {
    ThreadRanks.run(
        2,
        world -> {
          world.setTimeout(Duration.ofMillis(300));
          List<Integer> ranks = List.of(1 - world.rank(), world.rank());
          String text =
              assertThrows(CclTimeoutException.class, () -> world.subgroup(ranks)).getMessage();
          assertTrue(text.contains("subgroup timed out") && text.contains("the same order"), text);
        });
  }

  @Test
  void aProbePrintsItsSourceAndACancelledFutureIsCancelled() {
    ThreadRanks.run(
        1,
        world -> {
          Request never = world.async().receive(DeviceBuffer.wrap(new int[1]), 0, 1);
          assertTrue(never.cancel());
          assertTrue(never.toFuture().isCancelled());
          world.send(DeviceBuffer.wrap(new int[3]), 0, 5);
          assertEquals(
              "3 elements from rank 0 with tag 5",
              world.messages().probe(MessageSelector.anyTag(0)).toString());
          world.receive(DeviceBuffer.wrap(new int[3]), 0, 5);
        });
  }

  @Test
  void recordsOfDifferentLengthsAreAMismatch() {
    ThreadRanks.expectMismatch(
        2,
        world ->
            world.allReduce(
                new long[6],
                ReduceOp.ofRecords("first", long[].class, 2 + world.rank(), (_, _, _) -> {})),
        "long[2]",
        "long[3]");
  }

  @Test
  void badArgumentsAreRefusedAndLeaveTheCommunicatorUsable() {
    ReduceOp pairs = ReduceOp.ofRecords("pairs", int[].class, 2, (_, _, _) -> {});
    refused(() -> ReduceOp.ofRecords("x", String[].class, 1, (_, _, _) -> {}), "String[]");
    refused(() -> ReduceOp.ofRecords("x", int[].class, 0, (_, _, _) -> {}), "recordLength");
    refused(() -> Request.awaitAny(List.of()), "at least one");
    run(
        2,
        world -> {
          DeviceBuffer<Integer> one = DeviceBuffer.wrap(new int[1]);
          DeviceBuffer<Integer> six = DeviceBuffer.wrap(new int[6]);
          long[] ones = {1, 1};
          refused(() -> world.allReduce(new int[3], pairs), "whole number");
          refused(() -> world.reduceScatter(six, six.slice(3L * world.rank(), 3), pairs), "whole");
          refused(() -> world.allReduce(new float[2], pairs), "int[]");
          refused(() -> world.allReduceSharded(six, pairs), "would split");
          refused(() -> world.allReduceBucketed(List.of(six), pairs), "would split");
          refused(() -> world.allGather(one, six, ones, new long[] {2, 2}), "overlap");
          refused(() -> world.allGather(one, six, ones, new long[] {0, 6}), "has only 6");
          refused(() -> world.allGather(one, six, ones, new long[] {-1, 2}), "negative");
          refused(() -> world.allGather(one, six, ones, new long[1]), "one for each");
          refused(() -> world.scan(six.slice(0, 3), six.slice(1, 3), ReduceOp.SUM), "overlap");
          refused(() -> world.subgroup(List.of(1 - world.rank())), "not among");
          refused(() -> world.subgroup(List.of(0, 1, 0)), "twice");
          refused(() -> world.messages().probe(MessageSelector.anyTag(2)), "source");
          world.send(one, world.rank(), 4);
          MessageSelector claimed =
              world.messages().claim(MessageSelector.anyTag(ANY_SOURCE)).selector();
          try (Communicator other = world.duplicate()) {
            refused(() -> other.messages().receive(one, claimed), "another communicator");
          }
          refused(() -> world.messages().probe(claimed), "claimed");
          assertEquals(4, world.messages().receive(one, claimed).tag());
          int[] sums = {world.rank(), 5};
          world.allReduce(sums, ReduceOp.SUM);
          assertArrayEquals(new int[] {1, 10}, sums);
        });
  }

  private static void refused(Executable call, String mentioned) {
    assertMentions(assertThrows(IllegalArgumentException.class, call), mentioned);
  }
}
