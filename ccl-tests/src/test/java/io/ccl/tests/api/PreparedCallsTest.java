package io.ccl.tests.api;

import static io.ccl.DataType.INT32;
import static io.ccl.ReduceOp.AVG;
import static io.ccl.ReduceOp.MAX;
import static io.ccl.ReduceOp.SUM;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.expectMismatch;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CallRecorder;
import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DeviceBuffer;
import io.ccl.PreparedCalls;
import io.ccl.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class PreparedCallsTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 5})
  void everyKindOfCallGivesItsResultAtEachRun(int size) {
    ThreadRanks.run(
        size,
        world -> {
          int rank = world.rank();
          long[] counts = LongStream.range(0, size).toArray();
          long[] fromEach = LongStream.generate(() -> rank).limit(size).toArray();
          int total = size * (size - 1) / 2;
          int[] sum = new int[3], root = new int[2], own = new int[rank], all = new int[total];
          int[] spread = new int[total], got = new int[rank * size], scanned = new int[1];
          int[] sharded = new int[7], first = new int[2], second = new int[3], best = new int[1];
          long[] where = new long[1];
          try (PreparedCalls step =
              world.prepare(
                  calls -> {
                    calls.allReduce(sum, SUM);
                    calls.broadcast(root, size - 1);
                    calls.allGather(DeviceBuffer.wrap(own), DeviceBuffer.wrap(all), counts);
                    calls.allToAll(
                        DeviceBuffer.wrap(spread), counts, DeviceBuffer.wrap(got), fromEach);
                    calls.barrier();
                    calls.scan(DeviceBuffer.wrap(scanned), SUM);
                    calls.allReduceSharded(DeviceBuffer.wrap(sharded), MAX);
                    calls.allReduceBucketed(
                        List.of(DeviceBuffer.wrap(first), DeviceBuffer.wrap(second)), SUM);
                    calls.allReduceWithLocation(
                        DeviceBuffer.wrap(best), DeviceBuffer.wrap(where), MAX);
                  })) {
            Arrays.fill(counts, -1);
            for (int each = 0; each < 3; each++) {
              int run = each;
              for (int[] input :
                  List.of(sum, root, own, spread, scanned, sharded, first, second, best)) {
                Arrays.setAll(input, i -> value(run, rank, i));
              }
              where[0] = 50L + rank;
              if (run == 1) {
                step.start().await();
              } else {
                step.run();
              }
              for (int[] summed : List.of(sum, first, second)) {
                assertArrayEquals(
                    IntStream.range(0, summed.length).map(i -> sumUpTo(run, size, i)).toArray(),
                    summed);
              }
              assertArrayEquals(values(run, size - 1, 0, 2), root);
              assertArrayEquals(
                  IntStream.range(0, size)
                      .flatMap(r -> Arrays.stream(values(run, r, 0, r)))
                      .toArray(),
                  all);
              assertArrayEquals(
                  IntStream.range(0, size)
                      .flatMap(r -> Arrays.stream(values(run, r, rank * (rank - 1) / 2, rank)))
                      .toArray(),
                  got);
              assertEquals(sumUpTo(run, rank + 1, 0), scanned[0]);
              assertArrayEquals(values(run, size - 1, 0, 7), sharded);
              assertEquals(50 + size - 1, where[0]);
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "auto",
        "ring",
        "direct",
        "one-shot",
        "recursive-doubling",
        "recursive-halving",
        "binomial-tree",
        "dissemination"
      })
  void smallAllReducesKeepTheBitsThatTheyHaveAlone(String algorithm) {
    for (int size : new int[] {2, 3, 6, 9}) {
      var options = ThreadRanks.options();
      Ccl.run(
          size,
          (algorithm.equals("auto") ? options : options.algorithm(algorithm)).build(),
          world -> {
            Random random = new Random(world.rank());
            List<float[]> prepared = new ArrayList<>();
            List<float[]> alone = new ArrayList<>();
            for (int length : new int[] {1, 7, 300, 2, 500, 500, 33}) {
              float[] values = new float[length];
              for (int i = 0; i < length; i++) {
                values[i] = (float) Math.exp(8 * random.nextGaussian());
              }
              prepared.add(values);
              alone.add(values.clone());
              world.allReduce(alone.getLast(), AVG);
            }
            try (PreparedCalls step =
                world.prepare(calls -> prepared.forEach(each -> calls.allReduce(each, AVG)))) {
              step.run();
            }
            assertArrayEquals(alone.toArray(), prepared.toArray());
          });
    }
  }

  @Test
  void neighbouringSmallAllReducesTakeOneRound() {
    ThreadRanks.run(
        3,
        world -> {
          float[] one = {world.rank()};
          float[] other = {1, 2};
          try (PreparedCalls step =
              world.prepare(
                  calls -> {
                    calls.allReduce(one, SUM);
                    calls.allReduce(other, SUM);
                  })) {
            step.run();
            assertEquals(1, world.lastStats().steps());
            assertArrayEquals(new float[] {3, 3, 6}, new float[] {one[0], other[0], other[1]});
          }
        });
  }

  @Test
  void aCallSeesTheResultOfAnEarlierOneEvenIfOnlyOneRankSharesTheBuffer() {
    ThreadRanks.run(
        2,
        world -> {
          int[] first = {world.rank() + 1};
          int[] second = world.rank() == 0 ? first : new int[] {100};
          try (PreparedCalls step =
              world.prepare(
                  calls -> {
                    calls.allReduce(first, SUM);
                    calls.allReduce(second, SUM);
                  })) {
            step.run();
            assertEquals(103, second[0]);
          }
        });
  }

  @Test
  void messagesPairInOrderAndNeverMatchOrdinaryOnes() {
    ThreadRanks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          int[] first = new int[1], second = new int[50_000], ordinary = new int[1];
          world.send(DeviceBuffer.wrap(new int[] {-1}), peer, 7);
          try (PreparedCalls step =
              world.prepare(
                  calls -> {
                    calls.send(DeviceBuffer.wrap(values(0, world.rank(), 0, 1)), peer, 7);
                    calls.send(DeviceBuffer.wrap(values(1, world.rank(), 0, 50_000)), peer, 7);
                    calls.receive(DeviceBuffer.wrap(first), peer, 7);
                    calls.receive(DeviceBuffer.wrap(second), peer, 7);
                  })) {
            step.run();
          }
          world.receive(DeviceBuffer.wrap(ordinary), Communicator.ANY_SOURCE, 7);
          assertArrayEquals(values(0, peer, 0, 1), first);
          assertArrayEquals(values(1, peer, 0, 50_000), second);
          assertEquals(-1, ordinary[0]);
        });
  }

  /** The lengths lie on both sides of where a send stops being copied, and stops being eager. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void messagesOfEachProtocolArriveWholeInRunAfterRun(int size) {
    int[] lengths = {1023, 1024, 3, 1024, 16_384, 16_385};
    ThreadRanks.run(
        size,
        world -> {
          int right = (world.rank() + 1) % size;
          int left = (world.rank() + size - 1) % size;
          int[][] out = IntStream.of(lengths).mapToObj(int[]::new).toArray(int[][]::new);
          int[][] in = IntStream.of(lengths).mapToObj(int[]::new).toArray(int[][]::new);
          try (PreparedCalls step =
              world.prepare(
                  calls -> {
                    for (int i = 0; i < lengths.length; i++) {
                      calls.sendReceive(
                          DeviceBuffer.wrap(out[i]), right, DeviceBuffer.wrap(in[i]), left, 0);
                    }
                  })) {
            for (int run = 0; run < 100; run++) {
              for (int i = 0; i < lengths.length; i++) {
                System.arraycopy(
                    values(run, world.rank(), i, lengths[i]), 0, out[i], 0, lengths[i]);
              }
              step.run();
              for (int i = 0; i < lengths.length; i++) {
                assertArrayEquals(values(run, left, i, lengths[i]), in[i]);
              }
            }
          }
        });
  }

  @Test
  void aStartedStepEndsWithNobodyWaiting() {
    ThreadRanks.run(
        2,
        world -> {
          int[] out = {world.rank()}, in = {-1};
          int peer = 1 - world.rank();
          try (PreparedCalls step =
              world.prepare(
                  calls ->
                      calls.sendReceive(
                          DeviceBuffer.wrap(out), peer, DeviceBuffer.wrap(in), peer, 0))) {
            Request request = step.start();
            ThreadRanks.until(request::isDone);
            assertEquals(peer, in[0]);
          }
        });
  }

  @Test
  void warmingUpLeavesTheDataAlone() {
    ThreadRanks.run(
        3,
        world -> {
          int[] sum = values(0, world.rank(), 0, 5_000);
          float[] gradient = {1, 0.001f}, residual = {0.5f, 0.25f};
          int[] halo = {-5};
          try (PreparedCalls step =
              world.prepare(
                  calls -> {
                    calls.allReduce(sum, SUM);
                    calls.allReduceCompressed(
                        DeviceBuffer.wrap(gradient),
                        SUM,
                        Compressor.topK(0.5),
                        DeviceBuffer.wrap(residual));
                    calls.sendReceive(
                        DeviceBuffer.wrap(new int[] {9}),
                        (world.rank() + 1) % 3,
                        DeviceBuffer.wrap(halo),
                        (world.rank() + 2) % 3,
                        0);
                  })) {
            step.warmUp(world.rank() == 0 ? Duration.ofMillis(50) : Duration.ofDays(1));
            assertArrayEquals(values(0, world.rank(), 0, 5_000), sum);
            assertArrayEquals(
                new float[][] {{1, 0.001f}, {0.5f, 0.25f}}, new float[][] {gradient, residual});
            assertEquals(-5, halo[0]);
            step.run();
            assertEquals(sumUpTo(0, 3, 4_999), sum[4_999]);
            assertEquals(4.5f, gradient[0]);
            assertEquals(9, halo[0]);
          }
        });
  }

  @Test
  void ranksThatPrepareDifferentStepsAreToldWhere() {
    expectMismatch(
        3,
        world ->
            world.prepare(
                calls -> {
                  calls.barrier();
                  calls.allReduce(new int[world.rank() == 2 ? 5 : 4], SUM);
                }),
        "prepare",
        "collective 2 of 2",
        "allReduce");
    expectMismatch(
        2,
        world ->
            world.prepare(
                calls -> {
                  if (world.rank() == 0) {
                    calls.barrier();
                  }
                }),
        "collective 1 of 1",
        "collectives: 0");
    expectMismatch(
        2,
        world ->
            world.prepare(
                calls ->
                    calls.allGather(
                        DeviceBuffer.wrap(new int[1 + world.rank()]),
                        DeviceBuffer.wrap(new int[2 + 2 * world.rank()]),
                        new long[] {1 + world.rank(), 1 + world.rank()})),
        "disagree on a count");
  }

  @Test
  void messagesThatDoNotPairAreAMismatchOnEveryRank() {
    expectUnpaired(3, 0, "sends 3 int32", "has no receive");
    expectUnpaired(0, 3, "has no send", "receives 3 int32");
    expectUnpaired(3, 4, "sends 3 int32", "receives 4 int32");
  }

  private static void expectUnpaired(int sent, int received, String atSender, String atReceiver) {
    expectMismatch(
        3,
        world ->
            world.prepare(
                calls -> {
                  if (world.rank() == 0 && sent > 0) {
                    calls.send(DeviceBuffer.wrap(new int[sent]), 1, 8);
                  } else if (world.rank() == 1 && received > 0) {
                    calls.receive(DeviceBuffer.wrap(new int[received]), 0, 8);
                  }
                }),
        "tag 8 from rank 0 to rank 1",
        atSender,
        atReceiver);
  }

  @Test
  void runningDifferentStepsWithCountsIsAMismatch() {
    expectMismatch(
        2,
        world -> {
          List<PreparedCalls> steps = new ArrayList<>();
          for (long[] counts : new long[][] {{1, 2}, {2, 1}}) {
            steps.add(
                world.prepare(
                    calls ->
                        calls.allGather(
                            DeviceBuffer.wrap(new int[(int) counts[world.rank()]]),
                            DeviceBuffer.wrap(new int[3]),
                            counts)));
          }
          steps.get(world.rank()).run();
        },
        "prepared step 1",
        "prepared step 2");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void runningDifferentStepsOfOneShapeIsAMismatch(boolean messagesOnly) {
    expectMismatch(
        2,
        world -> {
          int peer = 1 - world.rank();
          Consumer<CallRecorder> calls =
              messagesOnly
                  ? each ->
                      each.sendReceive(
                          DeviceBuffer.wrap(new int[1]),
                          peer,
                          DeviceBuffer.wrap(new int[1]),
                          peer,
                          0)
                  : each -> each.allReduce(new int[1], SUM);
          List.of(world.prepare(calls), world.prepare(calls)).get(world.rank()).run();
        },
        "prepared step 1",
        "prepared step 2");
  }

  @Test
  void aStepThatAPeerNeverRunsTimesOut() {
    Ccl.run(
        2,
        ThreadRanks.options().timeout(Duration.ofSeconds(2)).build(),
        world -> {
          DeviceBuffer<Integer> data = DeviceBuffer.wrap(new int[1]);
          PreparedCalls step =
              world.prepare(
                  calls -> {
                    if (world.rank() == 0) {
                      calls.receive(data, 1, 3);
                    } else {
                      calls.send(data, 0, 3);
                    }
                  });
          if (world.rank() == 0) {
            assertMentions(
                assertThrows(CclTimeoutException.class, step::run),
                "prepared receive from rank 1 with tag 3");
          } else {
            Request never = world.async().receive(data, 0, 4);
            ThreadRanks.until(
                () -> {
                  ThreadRanks.pause(100);
                  return never.isDone();
                });
            assertThrows(CclException.class, never::await);
          }
        });
  }

  @Test
  void misuseIsRefusedAndLeavesTheCommunicatorUsable() {
    ThreadRanks.run(
        1,
        world -> {
          DeviceBuffer<Integer> data = world.allocate(INT32, 4);
          assertMentions(
              assertThrows(
                  IllegalArgumentException.class,
                  () ->
                      world.prepare(
                          calls -> {
                            calls.allReduce(data, SUM);
                            calls.send(data.slice(1, 1), 0, 5);
                          })),
              "send to rank 0 with tag 5",
              "two steps");
          assertMentions(
              assertThrows(
                  IllegalArgumentException.class,
                  () -> world.prepare(calls -> calls.receive(data, Communicator.ANY_SOURCE, 0))),
              "name its source");
          assertMentions(
              assertThrows(
                  IllegalStateException.class, () -> world.prepare(_ -> world.allReduce(1, SUM))),
              "given to prepare");
          AtomicReference<CallRecorder> escaped = new AtomicReference<>();
          PreparedCalls closed = world.prepare(escaped::set);
          assertThrows(IllegalStateException.class, escaped.get()::barrier);
          closed.run();
          closed.close();
          assertThrows(IllegalStateException.class, closed::run);
          PreparedCalls step = world.prepare(calls -> calls.allReduce(data, SUM));
          Request pending = world.async().receive(data, 0, 1);
          assertMentions(assertThrows(IllegalStateException.class, step::run), "pending");
          world.send(DeviceBuffer.wrap(new int[4]), 0, 1);
          pending.await();
          data.close();
          assertMentions(assertThrows(IllegalStateException.class, step::run), "closed");
          assertEquals(3, world.allReduce(3, SUM));
        });
  }

  private static int value(int run, int rank, int index) {
    return 1_000_000 * run + 10_000 * rank + index;
  }

  private static int[] values(int run, int rank, int from, int count) {
    return IntStream.range(from, from + count).map(i -> value(run, rank, i)).toArray();
  }

  private static int sumUpTo(int run, int ranks, int index) {
    return IntStream.range(0, ranks).map(rank -> value(run, rank, index)).sum();
  }
}
