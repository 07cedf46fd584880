package io.ccl.testkit.world;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.spi.RankBackend;
import io.ccl.testkit.calls.TestOperation;
import io.ccl.testkit.data.OptionalTypes;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.wrappers.Wrappers;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The rule for calls on bool, complex numbers and 8-bit floats. */
public final class OptionalTypeRules {
  private static final int SHORT_COUNT = 37;
  private static final int LONG_BYTES = 160_000;

  private OptionalTypeRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule("C18", "An optional type is right, or is refused", OptionalTypeRules::eachType));
  }

  private static void eachType(RuleRunner runner) {
    RankBackend backend = runner.openRanks().bareBackend(1).backend(0);
    List<DataType<?>> supported = OptionalTypes.ALL.stream().filter(backend::supports).toList();
    List<Integer> sizes =
        IntStream.of(2, 3).map(size -> runner.ranks(1, size)).distinct().boxed().toList();
    for (int size : sizes) {
      for (DataType<?> type : OptionalTypes.ALL) {
        runner
            .openRanks()
            .world(size)
            .each(
                world -> {
                  if (supported.contains(type)) {
                    eachOperator(world, type, SHORT_COUNT);
                    calls(world, type, ReduceOp.PRODUCT, LONG_BYTES / type.byteSize() / size);
                  } else {
                    refuses(world, type);
                  }
                });
      }
    }
    if (supported.contains(DataType.COMPLEX128)) {
      // Its elements are the only ones that a transport may cut in two.
      CclOptions cut =
          runner
              .openRanks()
              .options()
              .backend(Wrappers.trickling(runner.underTest().backend()))
              .build();
      runner
          .openRanks()
          .world(sizes.getFirst(), cut)
          .each(world -> eachOperator(world, DataType.COMPLEX128, 3 * SHORT_COUNT));
      runner.openRanks().close(cut);
    }
  }

  private static void refuses(Communicator world, DataType<?> type) {
    DeviceBuffer<?> data = DeviceBuffer.wrap(type, MemorySegment.ofArray(new long[2]));
    String message =
        String.valueOf(
            assertThrows(IllegalArgumentException.class, () -> world.allReduce(data, ReduceOp.SUM))
                .getMessage());
    assertTrue(message.contains("does not support " + type), message);
    assertThrows(IllegalArgumentException.class, () -> world.allocate(type, 1));
    assertEquals(world.size(), world.allReduce(1, ReduceOp.SUM), "a sum after the refusal");
  }

  private static void eachOperator(Communicator world, DataType<?> type, int block) {
    for (ReduceOp op : TestOperation.BUILT_IN) {
      if (op.supports(type)) {
        calls(world, type, op, block);
      }
    }
  }

  /** Makes calls on buffers that hold a block for each rank. */
  private static <T> void calls(Communicator world, DataType<T> type, ReduceOp op, int block) {
    int size = world.size();
    int rank = world.rank();
    int count = block * size;
    List<byte[]> inputs =
        IntStream.range(0, size).mapToObj(each -> input(type, each, count)).toList();
    byte[] own = inputs.get(rank);
    byte[] all = OptionalTypes.fold(type, op, inputs, size);
    check(world, type, own, all, "allReduce with " + op, data -> world.allReduce(data, op));
    check(
        world,
        type,
        own,
        all,
        "reduceScatter with " + op + ", and allGather,",
        data -> {
          DeviceBuffer<T> shard = data.slice((long) rank * block, block);
          world.reduceScatter(data, shard, op);
          world.allGather(shard, data);
        });
    if (op.combiner() == op) {
      byte[] before =
          rank == 0
              ? OptionalTypes.identity(type, op, count)
              : OptionalTypes.fold(type, op, inputs.subList(0, rank), size);
      check(
          world,
          type,
          own,
          before,
          "exclusiveScan with " + op,
          data -> world.exclusiveScan(data, op));
    }
  }

  private static <T> void check(
      Communicator world,
      DataType<T> type,
      byte[] input,
      byte[] expected,
      String name,
      Consumer<DeviceBuffer<T>> call) {
    byte[] actual = new byte[input.length];
    try (DeviceBuffer<T> data = world.allocate(type, input.length / type.byteSize())) {
      data.write(MemorySegment.ofArray(input));
      call.accept(data);
      data.read(MemorySegment.ofArray(actual));
    }
    OptionalTypes.compare(
        name, type, withoutNegativeZeros(type, expected), withoutNegativeZeros(type, actual));
  }

  /** The sign of a zero in a complex product depends on the order of the factors. */
  private static byte[] withoutNegativeZeros(DataType<?> type, byte[] elements) {
    return type.isComplex()
        ? OptionalTypes.encode(
            type,
            Arrays.stream(OptionalTypes.decode(type, elements)).map(part -> part + 0.0).toArray())
        : elements;
  }

  /** Complex numbers have small whole parts, so that any order of reduction is exact. */
  private static byte[] input(DataType<?> type, int rank, int count) {
    Random random = new Random(0x9e3779b97f4a7c15L * (rank + 1));
    if (type.isComplex()) {
      return OptionalTypes.encode(type, random.ints(2L * count, -9, 10).asDoubleStream().toArray());
    }
    if (type == DataType.BOOL) {
      return OptionalTypes.encode(type, random.ints(count, 0, 2).asDoubleStream().toArray());
    }
    byte[] anyBits = new byte[count];
    random.nextBytes(anyBits);
    return OptionalTypes.encode(type, OptionalTypes.decode(type, anyBits));
  }
}
