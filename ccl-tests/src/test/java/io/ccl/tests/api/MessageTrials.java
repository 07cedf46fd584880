package io.ccl.tests.api;

import static io.ccl.tests.api.Draw.expect;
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

  /** Every pair, self included, has messages that are received in another order than sent. */
  static <T> void allPairs(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    List<Request> sends = new ArrayList<>();
    Map<Key, Deque<double[]>> due = new HashMap<>();
    List<Key> keys = new ArrayList<>();
    for (int n = 0; n < 5 * draw.size; n++) {
      Key key = new Key(draw.root(), draw.oneOf(TAGS));
      int destination = draw.root();
      double[] values = draw.small(draw.count());
      if (key.source == draw.rank) {
        sends.add(
            draw.own.nextBoolean()
                ? world.async().send(draw.buffer(type, values), destination, key.tag)
                : world.async().send(parts(draw, draw.buffer(type, values)), destination, key.tag));
      }
      if (destination == draw.rank) {
        due.computeIfAbsent(key, _ -> new ArrayDeque<>()).add(values);
        keys.add(key);
      }
    }
    Collections.shuffle(keys, draw.own);
    for (Key key : keys) {
      if (key.tag == TAGS.getFirst()) {
        try (Message<T> message =
            draw.result(
                () -> world.receiveVariable(type, Communicator.ANY_SOURCE, key.tag),
                () -> world.async().receiveVariable(type, Communicator.ANY_SOURCE, key.tag))) {
          expect(due.get(new Key(message.source(), message.tag())).remove(), message.data());
        }
      } else {
        receive(draw, type, key, due.get(key).remove());
      }
    }
    Request.awaitAll(sends);
    // A later trial's message must not meet this one's receive from any source.
    world.barrier();
  }

  static <T> void ring(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    double[][] values = new double[draw.size][];
    Arrays.setAll(values, _ -> draw.small(draw.count() * 3L));
    int shift = draw.root();
    int next = (draw.rank + shift) % draw.size;
    int previous = Math.floorMod(draw.rank - shift, draw.size);
    DeviceBuffer<T> in = draw.buffer(type, values[draw.rank]);
    DeviceBuffer<T> out = draw.output(type, values[previous].length);
    Received received =
        draw.result(
            () -> world.sendReceive(in, next, out, previous, 7),
            () -> world.async().sendReceive(in, next, out, previous, 7));
    assertEquals(previous, received.source());
    expect(values[previous], out);
    expect(values[draw.rank], in);
  }

  /** Each rank blocks in other calls of one sequence, and waits for the rest in any order. */
  static void asyncOrder(Draw draw) {
    Communicator world = draw.world;
    AsyncCommunicator async = world.async();
    List<Request> pending = new ArrayList<>();
    List<Runnable> checks = new ArrayList<>();
    for (int n = 0; n < 12; n++) {
      double[][] inputs = draw.smallByRank(draw.count());
      DeviceBuffer<Float> data = draw.buffer(DataType.FLOAT32, inputs[draw.rank]);
      int root = draw.root();
      int kind = draw.shared.nextInt(4);
      if (draw.own.nextInt(4) == 0) {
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
              : Arrays.copyOf(inputs, kind == 1 ? draw.rank + 1 : draw.size);
      checks.add(() -> expect(Numbers.fold(DataType.FLOAT32, ReduceOp.SUM, folded), data));
    }
    Collections.shuffle(pending, draw.own);
    Request.awaitAll(pending);
    checks.forEach(Runnable::run);
  }

  /** A child, a duplicate and their parent all run other trials at the same time. */
  static void groups(Draw draw) {
    Communicator world = draw.world;
    int[] colors = draw.shared.ints(draw.size, Communicator.NO_COLOR, 2).toArray();
    int[] keys = draw.shared.ints(draw.size, -1, 2).map(key -> key * Integer.MAX_VALUE).toArray();
    List<RandomTrial> trials =
        List.of(
            RandomTrial.ALL_TO_ALL,
            RandomTrial.MESSAGES,
            RandomTrial.SHARDED,
            RandomTrial.REDUCER,
            RandomTrial.SCALARS);
    RandomTrial trial = draw.oneOf(trials);
    long seed = draw.shared.nextLong();
    Optional<Communicator> child = world.splitOrStayOut(colors[draw.rank], keys[draw.rank]);
    assertEquals(colors[draw.rank] != Communicator.NO_COLOR, child.isPresent());
    try (Communicator twin = world.duplicate();
        Communicator group = child.orElse(null)) {
      assertEquals(List.of(draw.rank, draw.size), List.of(twin.rank(), twin.size()));
      List<CompletableFuture<Void>> others = new ArrayList<>();
      others.add(onNewThread(() -> trial.run(twin, seed + 1)));
      if (group != null) {
        int[] members = new int[group.size()];
        group.allGather(DeviceBuffer.wrap(new int[] {draw.rank}), DeviceBuffer.wrap(members));
        assertArrayEquals(
            IntStream.range(0, draw.size)
                .filter(rank -> colors[rank] == colors[draw.rank])
                .boxed()
                .sorted(Comparator.comparingInt(rank -> keys[rank]))
                .mapToInt(rank -> rank)
                .toArray(),
            members);
        assertEquals(draw.rank, members[group.rank()]);
        others.add(onNewThread(() -> trial.run(group, seed + 2)));
      }
      trial.run(world, seed);
      others.forEach(CompletableFuture::join);
    }
  }

  private static <T> void receive(Draw draw, DataType<T> type, Key key, double[] values) {
    Communicator world = draw.world;
    int form = draw.own.nextInt(3);
    int spare = form == 0 ? draw.own.nextInt(3) : 0;
    DeviceBuffer<T> data = draw.output(type, values.length + spare);
    double[] expected = Numbers.read(data);
    System.arraycopy(values, 0, expected, 0, values.length);
    List<DeviceBuffer<T>> parts = parts(draw, data);
    int source = key.source;
    long tag = key.tag;
    Received received =
        switch (form) {
          case 0 ->
              draw.result(
                  () -> world.receiveUpTo(data, source, tag),
                  () -> world.async().receiveUpTo(data, source, tag));
          case 1 ->
              draw.result(
                  () -> world.receive(parts, source, tag),
                  () -> world.async().receive(parts, source, tag));
          default ->
              draw.result(
                  () -> world.receive(data, source, tag),
                  () -> world.async().receive(data, source, tag));
        };
    assertEquals(key, new Key(received.source(), received.tag()));
    assertEquals(values.length, received.count());
    expect(expected, data);
  }

  private static <T> List<DeviceBuffer<T>> parts(Draw draw, DeviceBuffer<T> whole) {
    long cut = draw.own.nextLong(whole.count() + 1);
    return List.of(whole.slice(0, cut), whole.slice(cut, 0), whole.slice(cut, whole.count() - cut));
  }

  private static CompletableFuture<Void> onNewThread(Runnable task) {
    return CompletableFuture.runAsync(task, Thread.ofPlatform().daemon()::start);
  }
}
