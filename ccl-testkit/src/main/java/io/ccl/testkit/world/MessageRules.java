package io.ccl.testkit.world;

import static io.ccl.testkit.world.Numbers.number;
import static io.ccl.testkit.world.Numbers.numbers;
import static io.ccl.testkit.world.Numbers.read;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Message;
import io.ccl.PreparedCalls;
import io.ccl.Received;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** The rules for point-to-point messages, as a program sees them through the runtime. */
public final class MessageRules {
  private static final int LARGE_COUNT = (64 << 20) / Integer.BYTES;
  private static final int FLOOD_COUNT = 256;
  private static final long MAX_UNRECEIVED_BYTES = 128L << 20;
  private static final Duration STALLED_AFTER = Duration.ofMillis(100);

  private MessageRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "M1",
            "Messages match by tag and communicator, in order within a tag",
            MessageRules::matching),
        new Rule(
            "M2",
            "A receive may leave the source or the length open",
            MessageRules::anySourceOrLength),
        new Rule("M3", "Two ranks can swap 64 MiB, or are told why not", MessageRules::swap),
        new Rule("M4", "A slow receiver holds a fast sender back", MessageRules::backpressure),
        new Rule(
            "M5",
            "A prepared step's messages travel beside its collectives",
            MessageRules::prepared));
  }

  private static void prepared(RuleRunner runner) {
    runner
        .openRanks()
        .world(runner.ranks(1, 3))
        .each(
            world -> {
              runPreparedStep(world, 5);
              runPreparedStep(world, 100_000);
            });
  }

  private static void runPreparedStep(Communicator world, int count) {
    int size = world.size();
    int left = Math.floorMod(world.rank() - 1, size);
    try (DeviceBuffer<Integer> edge = world.allocate(DataType.INT32, count);
        DeviceBuffer<Integer> halo = world.allocate(DataType.INT32, count);
        DeviceBuffer<Integer> most = world.allocate(DataType.INT32, count);
        PreparedCalls step =
            world.prepare(
                calls -> {
                  calls.sendReceive(edge, (world.rank() + 1) % size, halo, left, 1);
                  calls.allReduce(edge, most, ReduceOp.MAX);
                })) {
      for (int run = 0; run < 3; run++) {
        edge.write(numbers(world.rank() + 10 * run, count));
        if ((run + world.rank()) % 2 == 0) {
          step.run();
        } else {
          step.start().await();
        }
        assertArrayEquals(numbers(left + 10 * run, count), read(halo), "the message of run " + run);
        assertArrayEquals(
            numbers(size - 1 + 10 * run, count), read(most), "the maximum of run " + run);
      }
    }
  }

  private static void matching(RuleRunner runner) {
    runner
        .openRanks()
        .world(runner.ranks(2, 2))
        .each(
            world -> {
              long other = (1L << 40) + 1;
              try (Communicator child = world.split(0, world.rank())) {
                if (world.rank() == 0) {
                  world.send(DeviceBuffer.wrap(new int[] {10}), 1, 1);
                  child.send(DeviceBuffer.wrap(new int[] {20}), 1, 1);
                  world.send(DeviceBuffer.wrap(new int[] {30}), 1, other);
                  world.send(DeviceBuffer.wrap(new int[] {40}), 1, 1);
                  world.send(DeviceBuffer.wrap(new int[] {50}), 1, 2);
                }
                // Unexpected messages must neither block a collective nor be mistaken for its data.
                world.barrier();
                if (world.rank() == 1) {
                  int[] values = {
                    receiveInt(world, 2),
                    receiveInt(child, 1),
                    receiveInt(world, other),
                    receiveInt(world, 1),
                    receiveInt(world, 1)
                  };
                  assertArrayEquals(
                      new int[] {50, 20, 30, 10, 40},
                      values,
                      "the messages, in the order received");
                }
              }
            });
  }

  private static int receiveInt(Communicator from, long tag) {
    int[] value = new int[1];
    from.receive(DeviceBuffer.wrap(value), 0, tag);
    return value[0];
  }

  private static void anySourceOrLength(RuleRunner runner) {
    runner
        .openRanks()
        .world(runner.ranks(2, 3))
        .each(
            world -> {
              if (world.rank() > 0) {
                world.send(DeviceBuffer.wrap(numbers(world.rank(), world.rank() * 50_000)), 0, 1);
                world.send(DeviceBuffer.wrap(numbers(world.rank(), 3)), 0, 2);
                return;
              }
              Set<Integer> sources = new TreeSet<>();
              for (int i = 1; i < world.size(); i++) {
                try (Message<Integer> message =
                        world.receiveVariable(DataType.INT32, Communicator.ANY_SOURCE, 1);
                    DeviceBuffer<Integer> buffer = world.allocate(DataType.INT32, 5)) {
                  int source = message.source();
                  sources.add(source);
                  assertArrayEquals(
                      numbers(source, source * 50_000),
                      read(message.data()),
                      "from rank " + source);
                  Received shortMessage = world.receiveUpTo(buffer, source, 2);
                  assertEquals(3, shortMessage.count(), "the count of a short message");
                  assertArrayEquals(
                      Arrays.copyOf(numbers(source, 3), 5), read(buffer), "a short message");
                }
              }
              assertEquals(
                  IntStream.range(1, world.size()).boxed().toList(),
                  List.copyOf(sources),
                  "the sources");
            });
  }

  private static void swap(RuleRunner runner) {
    runner
        .openRanks()
        .inNewWorld(
            runner.ranks(2, 2),
            runner.openRanks().options().build(),
            pair ->
                pair.each(
                    world -> {
                      int peer = 1 - world.rank();
                      DeviceBuffer<Integer> mine =
                          DeviceBuffer.wrap(numbers(world.rank(), LARGE_COUNT));
                      int[] theirs = new int[LARGE_COUNT];
                      world.sendReceive(mine, peer, DeviceBuffer.wrap(theirs), peer, 1);
                      checkAndClear(peer, theirs, "sendReceive");
                      Request sending = world.async().send(mine, peer, 2);
                      Request.awaitAll(
                          sending, world.async().receive(DeviceBuffer.wrap(theirs), peer, 2));
                      checkAndClear(peer, theirs, "async");
                    }));
    FailureScenarios.withShortTimeout(
        runner,
        2,
        pair ->
            pair.each(
                world -> {
                  int peer = 1 - world.rank();
                  int[] data = numbers(world.rank(), LARGE_COUNT);
                  try {
                    world.send(DeviceBuffer.wrap(data), peer, 3);
                    world.receive(DeviceBuffer.wrap(data), peer, 3);
                    checkAndClear(peer, data, "send and then receive");
                  } catch (CclException refusal) {
                    FailureScenarios.assertMentions(refusal, "sendReceive", "rank");
                  }
                }));
  }

  private static void backpressure(RuleRunner runner) {
    long least = runner.profile().pick(10_000, 1_000_000);
    AtomicLong sent = new AtomicLong();
    AtomicLong total = new AtomicLong(Long.MAX_VALUE);
    runner
        .openRanks()
        .world(runner.ranks(2, 2))
        .each(
            world -> {
              int[] values = new int[FLOOD_COUNT];
              DeviceBuffer<Integer> buffer = DeviceBuffer.wrap(values);
              if (world.rank() == 0) {
                for (; sent.get() < total.get(); sent.incrementAndGet()) {
                  values[FLOOD_COUNT - 1] = (int) sent.get();
                  world.send(buffer, 1, 1);
                }
                world.send(buffer.slice(0, 1), 1, 2);
                return;
              }
              // This pending receive makes the runtime keep reading the messages that are sent
              // before its own.
              Request last = world.async().receive(DeviceBuffer.wrap(new int[1]), 0, 2);
              awaitStall(sent);
              total.set(Math.max(least, sent.get() + 1000));
              for (long i = 0; i < total.get(); i++) {
                world.receive(buffer, 0, 1);
                assertEquals(i, values[FLOOD_COUNT - 1], "the number in the message");
              }
              last.await();
            });
  }

  private static void awaitStall(AtomicLong sent) {
    while (true) {
      long seen = sent.get();
      assertTrue(
          seen * FLOOD_COUNT * Integer.BYTES < MAX_UNRECEIVED_BYTES,
          seen + " messages of 1 KiB were sent, and none received");
      if (!Polling.within(STALLED_AFTER, () -> sent.get() > seen)) {
        return;
      }
    }
  }

  private static void checkAndClear(int rank, int[] received, String form) {
    for (int i = 0; i < received.length; i++) {
      if (received[i] != number(rank, i)) {
        throw new AssertionError(
            "%s: element %d is %d, but should be %d"
                .formatted(form, i, received[i], number(rank, i)));
      }
      received[i] = 0;
    }
  }
}
