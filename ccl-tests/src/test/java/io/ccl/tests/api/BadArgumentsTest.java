package io.ccl.tests.api;

import static io.ccl.ReduceOp.AVG;
import static io.ccl.ReduceOp.MIN;
import static io.ccl.ReduceOp.SUM;
import static io.ccl.ReduceOp.XOR;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.AsyncCommunicator;
import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.ReduceOp;
import io.ccl.ShardStep;
import io.ccl.tests.conformance.OpaqueBackend;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Invalid arguments are refused before anything is sent. Only rank 0 of 2 makes the invalid calls,
 * in blocking and non-blocking form. If one sent anything, or used up a call number, the all-reduce
 * that follows would fail.
 */
class BadArgumentsTest {
  private static final long[] HALVES = {2, 2};

  private final double[] memory = IntStream.range(0, 32).asDoubleStream().toArray();
  private final DeviceBuffer<Double> all = DeviceBuffer.wrap(memory);
  private final DeviceBuffer<Double> two = all.slice(0, 2);
  private final DeviceBuffer<Double> three = all.slice(2, 3);
  private final DeviceBuffer<Double> four = all.slice(8, 4);
  private final DeviceBuffer<Double> other = all.slice(16, 4);
  private final DeviceBuffer<Double> shifted = all.slice(9, 4);
  private final DeviceBuffer<Long> longs = DeviceBuffer.wrap(new long[4]);
  private Communicator world;

  @Test
  void ranksOutOfRangeAreRefused() {
    onRankZero(
        () -> {
          for (int rank : new int[] {2, -2}) {
            illegal("root", "broadcast", four, rank);
            illegal("root", "reduce", four, SUM, rank);
            illegal("root", "gather", two, four, rank);
            illegal("root", "scatter", four, two, rank);
            illegal("root", "gather", two, four, HALVES, rank);
            illegal("root", "scatter", four, two, HALVES, rank);
            illegal("root", "gatherVariable", two, rank);
            illegal("root", "scatterVariable", DataType.FLOAT64, four, HALVES, rank);
            illegal("root", "broadcastBytes", new byte[1], rank);
            illegal("destination", "send", four, rank, 0L);
            illegal("source", "receive", four, rank, 0L);
            illegal("source", "receiveVariable", DataType.INT8, rank, 0L);
            illegal("source", "sendReceive", four, 1, other, rank, 0L);
          }
          assertThrows(IllegalArgumentException.class, () -> world.split(-1, 0));
          assertThrows(IllegalArgumentException.class, () -> world.splitOrStayOut(-2, 0));
        });
  }

  @Test
  void inconsistentLengthsAndCountsAreRefused() {
    onRankZero(
        () -> {
          illegal("3", "allReduce", four, three, SUM);
          illegal("3", "reduce", four, three, SUM, 0);
          illegal("3", "allGather", three, four);
          illegal("3", "gather", three, four, 0);
          illegal("3", "scatter", four, three, 0);
          illegal("3", "reduceScatter", four, three, SUM);
          illegal("3", "allToAll", three, three);
          illegal("3", "allReduceWithLocation", three, longs, MIN);
          illegal("residual has 3", "allReduceCompressed", four, SUM, Compressor.none(), three);
          illegal("counts[0]", "allGather", three, four, HALVES);
          illegal("at least one", "send", List.of(), 1, 0L);
          Map.of(
                  "is -2",
                  new long[] {6, -2},
                  "3 entries",
                  new long[] {2, 1, 1},
                  "add up to 5",
                  new long[] {2, 3},
                  "2^63",
                  new long[] {Long.MAX_VALUE, 5})
              .forEach(
                  (why, counts) -> {
                    illegal(why, "allGather", two, four, counts);
                    illegal(why, "gather", two, four, counts, 0);
                    illegal(why, "scatter", four, two, counts, 0);
                    illegal(why, "reduceScatter", four, two, counts, SUM);
                    illegal(why, "allToAll", four, counts, other, HALVES);
                    illegal(why, "allToAll", four, HALVES, other, counts);
                    illegal(why, "allToAllVariable", four, counts);
                    illegal(why, "scatterVariable", DataType.FLOAT64, four, counts, 0);
                  });
          assertThrows(IllegalArgumentException.class, () -> world.allocate(DataType.INT8, -1));
          assertThrows(IllegalArgumentException.class, () -> world.shardCounts(-1));
        });
  }

  @Test
  void overlappingBuffersAndMixedTypesAreRefused() {
    onRankZero(
        () -> {
          illegal("overlap", "allReduce", four, shifted, SUM);
          illegal("overlap", "allToAll", four, shifted);
          illegal("overlap", "allGather", four.slice(2, 2), four);
          illegal("overlap", "allGather", four.slice(2, 2), four, HALVES);
          illegal("overlap", "reduceScatter", four, four.slice(1, 2), HALVES, SUM);
          illegal("overlap", "allToAll", four, HALVES, four, HALVES);
          illegal("overlap", "allReduceBucketed", List.of(four, two, shifted), SUM);
          illegal("overlap", "allReduceBucketed", List.of(two, two), SUM);
          illegal("overlap", "allReduceCompressed", four, SUM, Compressor.none(), shifted);
          illegal("overlap", "allReduceWithLocation", longs, longs, MIN);
          illegal("overlap", "sendReceive", four, 1, shifted, 1, 0L);
          illegal("overlap", "receive", List.of(four, shifted), 1, 0L);
          illegal("int64", "allReduce", four, longs, SUM);
          illegal("int64", "allToAll", four, HALVES, longs, HALVES);
          illegal("int64", "allReduceBucketed", List.of(four, longs), SUM);
          illegal("int64", "allReduceCompressed", four, SUM, Compressor.none(), longs);
          illegal("int64", "allReduceWithLocation", four, other, MIN);
          illegal("int64", "scatterVariable", DataType.INT64, four, HALVES, 0);
        });
  }

  @Test
  void tlsIsRefusedOnABackendWithoutIt() {
    CclOptions options = ThreadRanks.options().backend(new OpaqueBackend()).tls(true).build();
    CclException refusal =
        assertThrows(CclException.class, () -> Ccl.run(2, options, Communicator::barrier));
    assertTrue(refusal.getMessage().contains("does not support it"), refusal.getMessage());
  }

  @Test
  void operatorsThatDoNotSuitTheTypeOrCallAreRefused() {
    onRankZero(
        () -> {
          illegal("XOR", "allReduce", four, XOR);
          illegal("XOR", "allReduce", memory, XOR);
          illegal("XOR", "allReduce", 1.0, XOR);
          illegal("XOR", "reduceScatter", four, two, HALVES, XOR);
          illegal("XOR", "allReduceBucketed", List.of(four), XOR);
          illegal("XOR", "allReduceSharded", four, XOR);
          illegal("AVG", "scan", four, AVG);
          illegal("AVG", "exclusiveScan", four, AVG);
          illegal("scaledSum", "allReduce", longs, ReduceOp.scaledSum(2));
          illegal("identity", "exclusiveScan", longs, ReduceOp.ofIntegers("first", (a, _) -> a));
          illegal("MIN or MAX", "allReduceWithLocation", four, longs, SUM);
          illegal("SUM or AVG", "allReduceCompressed", four, MIN, Compressor.none(), other);
          illegal(
              "floating-point",
              "allReduceCompressed",
              longs,
              SUM,
              Compressor.none(),
              DeviceBuffer.wrap(new long[4]));
          GradientReducer.Builder builder = GradientReducer.builder(world, List.of(two, four));
          assertThrows(IllegalArgumentException.class, builder.op(XOR)::build);
          assertThrows(
              IllegalArgumentException.class,
              builder.op(SUM).compression(Compressor.int8(), other)::build);
          assertThrows(IllegalArgumentException.class, () -> builder.bucketBytes(0));
        });
  }

  @Test
  void closedReadOnlyAndForeignBuffersAreRefused() {
    onRankZero(
        () -> {
          DeviceBuffer<Double> closed = world.allocate(DataType.FLOAT64, 4);
          closed.close();
          DeviceBuffer<Double> dead;
          try (Arena arena = Arena.ofShared()) {
            dead = DeviceBuffer.wrap(DataType.FLOAT64, arena.allocate(32));
          }
          for (DeviceBuffer<Double> bad : List.of(closed, dead)) {
            Consumer<Object[]> check = call -> refused(IllegalStateException.class, "closed", call);
            callsThatWrite(bad).forEach(check);
            check.accept(call("send", bad, 1, 0L));
            check.accept(call("allGatherVariable", bad));
            check.accept(call("allToAllVariable", bad, HALVES));
          }
          callsThatWrite(
                  DeviceBuffer.wrap(
                      DataType.FLOAT64, MemorySegment.ofArray(new double[4]).asReadOnly()))
              .forEach(call -> refused(IllegalArgumentException.class, "read-only", call));
          Ccl.run(
              1,
              ThreadRanks.options().backend(new OpaqueBackend()).build(),
              otherBackend ->
                  callsThatWrite(otherBackend.allocate(DataType.FLOAT64, 4))
                      .forEach(call -> refused(IllegalArgumentException.class, "device", call)));
        });
  }

  /** Each reference argument of each call is null in turn. */
  @Test
  void nullArgumentsAreRefused() {
    onRankZero(
        () -> {
          for (Object[] call : callsThatWrite(other)) {
            Object[] given = Arrays.copyOfRange(call, 1, call.length);
            for (int i = 0; i < given.length; i++) {
              if (!(given[i] instanceof Number)) {
                Object[] arguments = given.clone();
                arguments[i] = null;
                invokeBothForms((String) call[0], given, arguments)
                    .forEach(failure -> assertInstanceOf(NullPointerException.class, failure));
              }
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, -0.1, 1.0001, Double.NaN, Double.POSITIVE_INFINITY})
  void invalidCompressionRatiosAreRefused(double ratio) {
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> Compressor.topK(ratio)),
        "ratio is " + ratio);
    assertThrows(IllegalArgumentException.class, () -> Compressor.randomK(ratio, 0));
  }

  @Test
  void anUnknownBackendIsRefused() {
    assertMentions(
        assertThrows(
            RuntimeException.class,
            () -> Ccl.join(ThreadRanks.options().backend("abacus").build())),
        "abacus",
        "cpu");
  }

  @Test
  void everyCallThatCommunicatesHasANonBlockingForm() throws NoSuchMethodException {
    for (Method blocking : Communicator.class.getMethods()) {
      if (blocking
          .getName()
          .matches("(all[A-Z]|broadcast|reduce|gather|scatter|send|receive).*|.*[sS]can|barrier")) {
        Method async =
            AsyncCommunicator.class.getMethod(blocking.getName(), blocking.getParameterTypes());
        assertTrue(async.getReturnType().getSimpleName().endsWith("Request"));
      }
    }
  }

  private List<Object[]> callsThatWrite(DeviceBuffer<Double> target) {
    ShardStep<Double> step = (_, _) -> {};
    return List.of(
        call("allReduce", target, SUM),
        call("allReduce", four, target, SUM),
        call("broadcast", target, 1),
        call("reduce", four, target, SUM, 0),
        call("allGather", two, target),
        call("allGather", two, target, HALVES),
        call("gather", two, target, HALVES, 0),
        call("reduceScatter", four, target, new long[] {4, 0}, SUM),
        call("allToAll", four, target),
        call("allToAll", four, HALVES, target, HALVES),
        call("scan", target, SUM),
        call("receive", target, 1, 0L),
        call("sendReceive", four, 1, target, 1, 0L),
        call("allReduceWithLocation", target, longs, MIN),
        call("allReduceBucketed", List.of(four, target), SUM),
        call("allReduceSharded", target, SUM, step),
        call("allReduceCompressed", four, SUM, Compressor.topK(0.5), target),
        call("allReduceCompressed", target, SUM, Compressor.topK(0.5), four));
  }

  private void onRankZero(Runnable badCalls) {
    double[] before = memory.clone();
    ThreadRanks.run(
        2,
        each -> {
          if (each.rank() == 0) {
            world = each;
            badCalls.run();
          }
          assertEquals(3, each.allReduce(each.rank() + 1, SUM));
        });
    assertArrayEquals(before, memory);
    all.close();
  }

  private void illegal(String mentioned, Object... call) {
    refused(IllegalArgumentException.class, mentioned, call);
  }

  private void refused(Class<? extends RuntimeException> type, String mentioned, Object[] call) {
    Object[] arguments = Arrays.copyOfRange(call, 1, call.length);
    for (Throwable failure : invokeBothForms((String) call[0], arguments, arguments)) {
      assertMentions(assertInstanceOf(type, failure, Arrays.toString(call)), mentioned);
    }
  }

  /**
   * Finds the overload that accepts {@code like}, calls its blocking and non-blocking forms with
   * {@code arguments}, and returns what they throw.
   */
  private List<Throwable> invokeBothForms(String name, Object[] like, Object[] arguments) {
    List<Throwable> failures = new ArrayList<>();
    for (Object target : List.of(world, world.async())) {
      Method method =
          Arrays.stream(target.getClass().getMethods())
              .filter(each -> each.getName().equals(name) && takes(each, like))
              .findFirst()
              .orElseThrow();
      failures.add(
          assertThrows(
                  InvocationTargetException.class,
                  () -> method.invoke(target, arguments),
                  method::toString)
              .getCause());
    }
    return failures;
  }

  private static boolean takes(Method method, Object[] arguments) {
    Map<Class<?>, Class<?>> boxes =
        Map.of(int.class, Integer.class, long.class, Long.class, double.class, Double.class);
    Class<?>[] types = method.getParameterTypes();
    return types.length == arguments.length
        && IntStream.range(0, types.length)
            .allMatch(i -> boxes.getOrDefault(types[i], types[i]).isInstance(arguments[i]));
  }

  private static Object[] call(Object... nameAndArguments) {
    return nameAndArguments;
  }
}
