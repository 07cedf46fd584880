package io.ccl.testkit.world;

import static io.ccl.Communicator.ANY_SOURCE;
import static io.ccl.testkit.world.Numbers.allocate;
import static io.ccl.testkit.world.Numbers.numbers;
import static io.ccl.testkit.world.Numbers.read;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.ClaimedMessage;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Message;
import io.ccl.MessageSelector;
import io.ccl.Messaging;
import io.ccl.PeerFailedException;
import io.ccl.Received;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.ValueRequest;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The rules for selectors, probes, synchronous sends, cancelling and concurrent messages. */
public final class MessagingRules {
  /** Too many elements for an eager message. */
  private static final int LONG = 50_000;

  private static final int THREAD_MESSAGES = 200;

  private MessagingRules() {}

  public static List<Rule> all() {
    return List.of(
        onPair(
            "M6",
            "A receive with any tag takes messages in the order sent",
            MessagingRules::anyTag),
        onPair(
            "M7", "A probe leaves its message, and a claim sets it aside", MessagingRules::probe),
        onPair("M8", "A synchronous send waits for its receive", MessagingRules::synchronous),
        onPair(
            "M9", "A receive can be cancelled, or can truncate", MessagingRules::cancelAndTruncate),
        onPair("M10", "awaitAny returns a request that is done", MessagingRules::awaitAny),
        onPair("M11", "Several threads may send and receive at once", MessagingRules::threads),
        new Rule(
            "M12",
            "A receive with no deadline outlasts the timeout, but not its sender",
            MessagingRules::noDeadline));
  }

  private static Rule onPair(String id, String title, Consumer<Communicator> body) {
    return new Rule(id, title, runner -> runner.openRanks().world(runner.ranks(2, 2)).each(body));
  }

  private static void anyTag(Communicator world) {
    long[] tags = {7, -1, 7, 0x105, Long.MIN_VALUE, 3};
    // First the messages wait for the receives, and then the receives for the messages.
    for (boolean sendFirst : new boolean[] {true, false}) {
      List<DeviceBuffer<Integer>> buffers = new ArrayList<>();
      List<Request> requests = new ArrayList<>();
      if (sendFirst == (world.rank() == 1)) {
        world.barrier();
      }
      for (int i = 0; i < tags.length; i++) {
        if (world.rank() == 0) {
          buffers.add(allocate(world, numbers(i, i % 2 == 0 ? 3 : LONG)));
          requests.add(world.async().send(buffers.getLast(), 1, tags[i]));
        } else {
          buffers.add(world.allocate(DataType.INT32, LONG));
          MessageSelector selector =
              i == 0
                  ? MessageSelector.masked(0, 0x1ff, 0x100 | Long.MIN_VALUE)
                  : MessageSelector.anyTag(i % 2 == 0 ? 0 : ANY_SOURCE);
          requests.add(world.messages().async().receiveUpTo(buffers.getLast(), selector));
        }
      }
      if (sendFirst != (world.rank() == 1)) {
        world.barrier();
      }
      Request.awaitAll(requests);
      int[] matched = {3, 0, 1, 2, 4, 5};
      for (int i = 0; world.rank() == 1 && i < tags.length; i++) {
        Received envelope = (Received) ((ValueRequest<?>) requests.get(i)).result();
        assertEquals(tags[matched[i]], envelope.tag(), "the tag of receive " + i);
        assertArrayEquals(
            numbers(matched[i], matched[i] % 2 == 0 ? 3 : LONG),
            read(buffers.get(i).slice(0, envelope.count())),
            "the data of receive " + i);
      }
      buffers.forEach(DeviceBuffer::close);
    }
  }

  private static void probe(Communicator world) {
    Messaging messages = world.messages();
    MessageSelector any = MessageSelector.anyTag(ANY_SOURCE);
    assertEquals(Optional.empty(), messages.tryProbe(any), "a probe before any send");
    world.barrier();
    if (world.rank() == 0) {
      world.send(DeviceBuffer.wrap(numbers(1, 2)), 1, 5);
      world.send(DeviceBuffer.wrap(numbers(2, 2)), 1, 5);
      world.send(DeviceBuffer.wrap(numbers(3, LONG)), 1, 6);
      return;
    }
    Received last = messages.probe(MessageSelector.of(0, 6));
    assertEquals(
        List.of(0, 6L, DataType.INT32, (long) LONG),
        List.of(last.source(), last.tag(), last.type(), last.count()),
        "the envelope of the long message");
    assertEquals(5, messages.tryProbe(any).orElseThrow().tag(), "the tag of the oldest message");
    ClaimedMessage first = messages.claim(any);
    ClaimedMessage third = messages.tryClaim(MessageSelector.of(0, 6)).orElseThrow();
    expect(messages, any, numbers(2, 2), "the message that was not claimed");
    assertEquals(Optional.empty(), messages.tryProbe(any), "a probe for claimed messages");
    expect(messages, third.selector(), numbers(3, LONG), "the long claimed message");
    expect(messages, first.selector(), numbers(1, 2), "the short claimed message");
    assertThrows(
        IllegalStateException.class,
        () -> messages.receive(DeviceBuffer.wrap(new int[2]), first.selector()),
        "a second receive of a claimed message");
  }

  private static void expect(
      Messaging messages, MessageSelector selector, int[] values, String what) {
    try (Message<Integer> message = messages.receiveVariable(DataType.INT32, selector)) {
      assertArrayEquals(values, read(message.data()), what);
    }
  }

  private static void synchronous(Communicator world) {
    for (int count : new int[] {0, 3}) {
      if (world.rank() == 0) {
        DeviceBuffer<Integer> data = DeviceBuffer.wrap(numbers(0, count));
        Request send = world.messages().async().sendSynchronous(data, 1, 1);
        world.barrier();
        assertFalse(send.await(Duration.ofMillis(10)), "the send ended before its receive began");
        world.barrier();
        send.await();
        world.messages().sendSynchronous(data, 1, 2);
      } else {
        world.messages().probe(MessageSelector.of(0, 1));
        world.barrier();
        world.barrier();
        expect(world.messages(), MessageSelector.of(0, 1), numbers(0, count), "the first message");
        expect(world.messages(), MessageSelector.of(0, 2), numbers(0, count), "the second message");
      }
    }
  }

  private static void cancelAndTruncate(Communicator world) {
    if (world.rank() == 0) {
      world.barrier();
      for (int count : new int[] {8, LONG, 2}) {
        try (DeviceBuffer<Integer> data = allocate(world, numbers(count, count))) {
          world.send(data, 1, 1);
        }
      }
      return;
    }
    try (DeviceBuffer<Integer> room = world.allocate(DataType.INT32, 6)) {
      for (MessageSelector selector :
          List.of(MessageSelector.of(0, 1), MessageSelector.anyTag(0))) {
        Request receive = world.messages().async().receive(room, selector);
        assertTrue(receive.cancel() && receive.isCancelled(), "cancelling a receive");
        assertThrows(CancellationException.class, receive::await, "awaiting a cancelled receive");
      }
      world.barrier();
      for (int count : new int[] {8, LONG}) {
        Received envelope =
            world.messages().receiveTruncating(room.slice(0, 5), MessageSelector.of(0, 1));
        assertEquals(count, envelope.count(), "the length of a truncated message");
        assertArrayEquals(Arrays.copyOf(numbers(count, 5), 6), read(room), "a truncated message");
      }
      Request receive = world.async().receive(room.slice(0, 2), 0, 1);
      receive.await();
      assertFalse(receive.cancel(), "cancelling a receive that is done");
      assertArrayEquals(numbers(2, 2), read(room.slice(0, 2)), "the message after those");
    }
  }

  private static void awaitAny(Communicator world) {
    if (world.rank() == 0) {
      world.barrier();
      world.send(DeviceBuffer.wrap(numbers(2, LONG)), 1, 2);
      world.receive(DeviceBuffer.wrap(new int[0]), 1, 3);
      world.barrier();
      world.receive(DeviceBuffer.wrap(new int[0]), 1, 3);
      world.send(DeviceBuffer.wrap(numbers(1, 1)), 1, 1);
      return;
    }
    int[] second = new int[LONG];
    List<Request> requests = new ArrayList<>();
    requests.add(world.async().receive(DeviceBuffer.wrap(new int[1]), 0, 1));
    requests.add(world.async().receive(DeviceBuffer.wrap(second), 0, 2));
    assertEquals(OptionalInt.empty(), Request.pollAny(requests), "polling before any send");
    world.barrier();
    // The peer makes this collective only after the message has been awaited.
    requests.add(world.async().barrier());
    for (int expected : new int[] {1, 1, 0}) {
      assertEquals(expected, Request.awaitAny(requests), "the request that is done");
      assertEquals(
          OptionalInt.of(expected), Request.pollAny(requests), "the one that polls as done");
      requests.remove(expected).await();
      if (!requests.isEmpty()) {
        world.send(DeviceBuffer.wrap(new int[0]), 0, 3);
      }
    }
    assertArrayEquals(numbers(2, LONG), second, "the long message");
  }

  private static void threads(Communicator parent) {
    int peer = 1 - parent.rank();
    CompletableFuture<?> listener;
    try (Communicator world = parent.duplicate()) {
      Messaging messages = world.messages();
      messages.allowConcurrentCalls();
      listener =
          onThread(() -> messages.probe(MessageSelector.of(ANY_SOURCE, 9).withoutDeadline()));
      List<CompletableFuture<?>> threads = new ArrayList<>();
      for (int tag : new int[] {1, 2}) {
        threads.add(
            onThread(
                () -> {
                  for (int i = 0; i < THREAD_MESSAGES; i++) {
                    world.send(DeviceBuffer.wrap(message(world.rank(), tag, i)), peer, tag);
                  }
                }));
        threads.add(
            onThread(
                () -> {
                  for (int i = 0; i < THREAD_MESSAGES; i++) {
                    int[] expected = message(peer, tag, i);
                    int[] found = new int[expected.length];
                    world.receive(DeviceBuffer.wrap(found), peer, tag);
                    assertArrayEquals(expected, found, "message " + i + " with tag " + tag);
                  }
                }));
      }
      for (int i = 0; i < 20; i++) {
        assertEquals(2 * i + 1, world.allReduce(i + world.rank(), ReduceOp.SUM), "a sum meanwhile");
      }
      threads.forEach(CompletableFuture::join);
      world.barrier();
      assertFalse(listener.isDone(), "the listener ended without a message");
    }
    assertThrows(RuntimeException.class, listener::join, "the listener after close");
  }

  private static int[] message(int rank, int tag, int index) {
    return numbers(rank + 2 * tag + 8 * index, index % 50 == 0 ? LONG : index % 7);
  }

  private static CompletableFuture<?> onThread(Runnable body) {
    return CompletableFuture.runAsync(
        body, task -> Thread.ofPlatform().daemon().name("testkit-messages").start(task));
  }

  private static void noDeadline(RuleRunner runner) {
    MessageSelector patient = MessageSelector.of(1, 1).withoutDeadline();
    FailureScenarios.withShortTimeout(
        runner,
        2,
        (pair, timeout) ->
            pair.onOneThread(
                () -> {
                  Messaging messages = pair.rank(0).messages();
                  CompletableFuture<?> receive =
                      onThread(() -> expect(messages, patient, numbers(1, 3), "the late message"));
                  assertFalse(
                      Polling.within(timeout.plusMillis(300), receive::isDone),
                      "the receive ended with no message");
                  pair.rank(1).send(DeviceBuffer.wrap(numbers(1, 3)), 0, 1);
                  receive.join();
                  pair.rank(1).close();
                  PeerFailedException thrown =
                      assertThrows(PeerFailedException.class, () -> messages.probe(patient));
                  assertEquals(1, thrown.rank(), "the rank that is blamed");
                }));
  }
}
