package io.ccl.tests.api;

import static io.ccl.tests.api.TrialContext.expect;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.AsyncCommunicator;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Message;
import io.ccl.Received;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Trials of messages, of the order of non-blocking calls, and of groups. */
final class MessageTrials {
  // Tags that differ only in their upper half must not be confused.
  private static final List<Long> TAGS = List.of(0L, 1L << 32, -1L, Long.MIN_VALUE);

  private MessageTrials() {}

  private record Key(int source, long tag) {}

  /**
   * Sends messages between random pairs of ranks, including a rank and itself, and receives them in
   * a different order.
   */
  static <T> void allPairs(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    List<Request> sends = new ArrayList<>();
    Map<Key, Deque<double[]>> incoming = new HashMap<>();
    List<Key> keys = new ArrayList<>();
    for (int n = 0; n < 5 * context.size; n++) {
      Key key = new Key(context.root(), context.oneOf(TAGS));
      int destination = context.root();
      double[] values = context.small(context.count());
      if (key.source == context.rank) {
        sends.add(
            context.own.nextBoolean()
                ? world.async().send(context.buffer(type, values), destination, key.tag)
                : world
                    .async()
                    .send(parts(context, context.buffer(type, values)), destination, key.tag));
      }
      if (destination == context.rank) {
        incoming.computeIfAbsent(key, _ -> new ArrayDeque<>()).add(values);
        keys.add(key);
      }
    }
    Collections.shuffle(keys, context.own);
    for (Key key : keys) {
      if (key.tag == TAGS.getFirst()) {
        try (Message<T> message =
            context.result(
                () -> world.receiveVariable(type, Communicator.ANY_SOURCE, key.tag),
                () -> world.async().receiveVariable(type, Communicator.ANY_SOURCE, key.tag))) {
          expect(incoming.get(new Key(message.source(), message.tag())).remove(), message.data());
        }
      } else {
        receive(context, type, key, incoming.get(key).remove());
      }
    }
    Request.awaitAll(sends);
    // Keeps a later trial's messages from matching this trial's ANY_SOURCE receives.
    world.barrier();
  }

  static <T> void ring(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    double[][] values = new double[context.size][];
    Arrays.setAll(values, _ -> context.small(context.count() * 3L));
    int shift = context.root();
    int next = (context.rank + shift) % context.size;
    int previous = Math.floorMod(context.rank - shift, context.size);
    DeviceBuffer<T> in = context.buffer(type, values[context.rank]);
    DeviceBuffer<T> out = context.output(type, values[previous].length);
    Received received =
        context.result(
            () -> world.sendReceive(in, next, out, previous, 7),
            () -> world.async().sendReceive(in, next, out, previous, 7));
    assertEquals(previous, received.source());
    expect(values[previous], out);
    expect(values[context.rank], in);
  }

  /**
   * All ranks make the same sequence of calls, but each picks which of them block, and awaits the
   * rest in a random order.
   */
  static void asyncOrder(TrialContext context) {
    Communicator world = context.world;
    AsyncCommunicator async = world.async();
    List<Request> pending = new ArrayList<>();
    List<Runnable> checks = new ArrayList<>();
    for (int n = 0; n < 12; n++) {
      double[][] inputs = context.smallByRank(context.count());
      DeviceBuffer<Float> data = context.buffer(DataType.FLOAT32, inputs[context.rank]);
      int root = context.root();
      int kind = context.shared.nextInt(4);
      if (context.own.nextInt(4) == 0) {
        switch (kind) {
          case 0 -> world.broadcast(data, root);
          case 1 -> world.scan(data, ReduceOp.SUM);
          case 2 -> world.allReduceSharded(data, ReduceOp.SUM);
          default -> world.allReduce(data, ReduceOp.SUM);
        }
        assertTrue(pending.stream().allMatch(Request::isDone), "an earlier call is not done");
      } else {
        pending.add(
            switch (kind) {
              case 0 -> async.broadcast(data, root);
              case 1 -> async.scan(data, ReduceOp.SUM);
              case 2 -> async.allReduceSharded(data, ReduceOp.SUM);
              default -> async.allReduce(data, ReduceOp.SUM);
            });
      }
      double[][] folded =
          kind == 0
              ? new double[][] {inputs[root]}
              : Arrays.copyOf(inputs, kind == 1 ? context.rank + 1 : context.size);
      checks.add(() -> expect(Numbers.fold(DataType.FLOAT32, ReduceOp.SUM, folded), data));
    }
    Collections.shuffle(pending, context.own);
    Request.awaitAll(pending);
    checks.forEach(Runnable::run);
  }

  /** A child, a duplicate and their parent all run other trials at the same time. */
  static void groups(TrialContext context) {
    Communicator world = context.world;
    int[] colors = context.shared.ints(context.size, Communicator.NO_COLOR, 2).toArray();
    int[] keys =
        context.shared.ints(context.size, -1, 2).map(key -> key * Integer.MAX_VALUE).toArray();
    List<RandomTrial> trials =
        List.of(
            RandomTrial.ALL_TO_ALL,
            RandomTrial.MESSAGES,
            RandomTrial.SHARDED,
            RandomTrial.REDUCER,
            RandomTrial.SCALARS);
    RandomTrial trial = context.oneOf(trials);
    long seed = context.shared.nextLong();
    Optional<Communicator> child = world.splitOrStayOut(colors[context.rank], keys[context.rank]);
    assertEquals(colors[context.rank] != Communicator.NO_COLOR, child.isPresent());
    try (Communicator duplicate = world.duplicate();
        Communicator group = child.orElse(null)) {
      assertEquals(
          List.of(context.rank, context.size), List.of(duplicate.rank(), duplicate.size()));
      List<CompletableFuture<Void>> others = new ArrayList<>();
      others.add(onNewThread(() -> trial.run(duplicate, seed + 1)));
      if (group != null) {
        int[] members = new int[group.size()];
        group.allGather(DeviceBuffer.wrap(new int[] {context.rank}), DeviceBuffer.wrap(members));
        assertArrayEquals(
            IntStream.range(0, context.size)
                .filter(rank -> colors[rank] == colors[context.rank])
                .boxed()
                .sorted(Comparator.comparingInt(rank -> keys[rank]))
                .mapToInt(rank -> rank)
                .toArray(),
            members);
        assertEquals(context.rank, members[group.rank()]);
        others.add(onNewThread(() -> trial.run(group, seed + 2)));
      }
      trial.run(world, seed);
      others.forEach(CompletableFuture::join);
    }
  }

  private static <T> void receive(
      TrialContext context, DataType<T> type, Key key, double[] values) {
    Communicator world = context.world;
    int form = context.own.nextInt(3);
    int spare = form == 0 ? context.own.nextInt(3) : 0;
    DeviceBuffer<T> data = context.output(type, values.length + spare);
    double[] expected = Numbers.read(data);
    System.arraycopy(values, 0, expected, 0, values.length);
    List<DeviceBuffer<T>> parts = parts(context, data);
    int source = key.source;
    long tag = key.tag;
    Received received =
        switch (form) {
          case 0 ->
              context.result(
                  () -> world.receiveUpTo(data, source, tag),
                  () -> world.async().receiveUpTo(data, source, tag));
          case 1 ->
              context.result(
                  () -> world.receive(parts, source, tag),
                  () -> world.async().receive(parts, source, tag));
          default ->
              context.result(
                  () -> world.receive(data, source, tag),
                  () -> world.async().receive(data, source, tag));
        };
    assertEquals(key, new Key(received.source(), received.tag()));
    assertEquals(values.length, received.count());
    expect(expected, data);
  }

  private static <T> List<DeviceBuffer<T>> parts(TrialContext context, DeviceBuffer<T> whole) {
    long cut = context.own.nextLong(whole.count() + 1);
    return List.of(whole.slice(0, cut), whole.slice(cut, 0), whole.slice(cut, whole.count() - cut));
  }

  private static CompletableFuture<Void> onNewThread(Runnable task) {
    return CompletableFuture.runAsync(task, Thread.ofPlatform().daemon()::start);
  }
}
