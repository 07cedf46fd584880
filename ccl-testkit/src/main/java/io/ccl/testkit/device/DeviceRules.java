package io.ccl.testkit.device;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankDevice;
import io.ccl.testkit.calls.TestOperation;
import io.ccl.testkit.data.ElementBits;
import io.ccl.testkit.data.GuardedBuffer;
import io.ccl.testkit.data.OptionalTypes;
import io.ccl.testkit.data.Values;
import io.ccl.testkit.harness.Allocations;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.RankThreads;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;
import org.opentest4j.TestAbortedException;

/**
 * The rules for devices. Each relies only on those before it, so the first failure is the cause.
 */
public final class DeviceRules {
  private static final List<DataType<?>> ALL_TYPES = ElementBits.TYPES;
  private static final List<DataType<?>> FLOATS =
      ALL_TYPES.stream().filter(DataType::isFloatingPoint).toList();
  private static final List<DataType<?>> INTEGERS =
      ALL_TYPES.stream().filter(type -> !type.isFloatingPoint()).toList();
  private static final List<ReduceOp> SUM = List.of(ReduceOp.SUM);
  private static final List<ReduceOp> COMBINERS =
      TestOperation.BUILT_IN.stream().filter(op -> op.combiner() == op).toList();
  private static final List<ReduceOp> FINISHERS =
      TestOperation.BUILT_IN.stream().filter(op -> op.combiner() != op).toList();
  private static final List<ReduceOp> ONE_OF_EACH = List.of(ReduceOp.MAX, ReduceOp.AVG);
  // Enough elements for every kind of special value to reach the vector loop, not only its tail.
  private static final int LONG_COUNT = 300;

  private DeviceRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "D1",
            "There is a device for each type, and all share one memory space",
            DeviceRules::hasDeviceForEachType),
        new Rule(
            "D2",
            "Allocated memory is zeroed, and may be empty",
            DeviceRules::allocatesZeroedMemory),
        new Rule(
            "D3",
            "Write and read move the range at their offsets",
            runner ->
                sweep(
                    runner,
                    ALL_TYPES,
                    SUM,
                    Values.RAW,
                    checker -> {
                      checker.write();
                      checker.read();
                    })),
        new Rule(
            "D4",
            "Copy moves the range at its offsets",
            runner -> sweep(runner, ALL_TYPES, SUM, Values.RAW, DeviceChecker::copy)),
        new Rule(
            "D5",
            "Reduce combines every element of the range",
            runner -> sweep(runner, ALL_TYPES, COMBINERS, Values.PLAIN, DeviceChecker::reduce)),
        new Rule(
            "D6",
            "The target of a reduce may be either operand",
            runner ->
                sweep(runner, ALL_TYPES, COMBINERS, Values.PLAIN, DeviceChecker::reduceInPlace)),
        new Rule(
            "D7",
            "Integers wrap, and unsigned ones compare unsigned",
            runner -> sweep(runner, INTEGERS, COMBINERS, Values.SPECIAL, DeviceChecker::reduce)),
        new Rule(
            "D8",
            "Floating-point results are rounded to nearest even",
            runner -> sweep(runner, FLOATS, COMBINERS, Values.ROUGH, DeviceChecker::reduce)),
        new Rule(
            "D9",
            "NaNs, infinities, zeros and subnormals behave as in Java",
            runner -> sweepSpecialValues(runner, FLOATS, COMBINERS, DeviceChecker::reduce)),
        new Rule(
            "D10",
            "Finish divides or scales",
            runner -> sweepSpecialValues(runner, ALL_TYPES, FINISHERS, DeviceChecker::finish)),
        new Rule(
            "D11",
            "Fold goes from left to right, and rounds 16-bit floats once",
            DeviceRules::fold),
        new Rule(
            "D12",
            "Nothing outside the target range is written",
            runner ->
                sweep(
                    runner,
                    ALL_TYPES,
                    TestOperation.BUILT_IN,
                    Values.PLAIN,
                    checker -> checker.guarded().allCalls())),
        new Rule(
            "D13",
            "One thread's calls take effect in order",
            runner -> sweep(runner, ALL_TYPES, SUM, Values.EXACT, DeviceChecker::chain)),
        new Rule("D14", "A host device takes any host memory", DeviceRules::acceptsAnyHostMemory),
        new Rule("D15", "Any thread may call, and several at once", DeviceRules::concurrentCallers),
        new Rule(
            "D16",
            "Lack of room is a CclException, and the device stays usable",
            DeviceRules::survivesOutOfMemory),
        new Rule(
            "D17",
            "The optional types that it supports have their own arithmetic",
            DeviceRules::optionalTypes));
  }

  private static void optionalTypes(RuleRunner runner) {
    onBackend(
        runner,
        backend -> {
          for (DataType<?> type : ALL_TYPES) {
            assertTrue(backend.supports(type), "supports is false for " + type);
          }
          for (DataType<?> type : OptionalTypes.ALL) {
            if (backend.supports(type)) {
              OptionalTypeChecker.check(backend, type, runner.profile().seed());
            }
          }
        });
  }

  private static void hasDeviceForEachType(RuleRunner runner) {
    onBackend(
        runner,
        backend -> {
          try (Allocations allocations = new Allocations(backend)) {
            DeviceMemory bytes = allocations.memory(backend.device(DataType.INT8), 64);
            for (DataType<?> type : ElementBits.TYPES) {
              RankDevice<?> device = backend.device(type);
              assertSame(type, device.type(), "the type of the device");
              assertEquals(
                  bytes instanceof HostMemory,
                  device.isHost(),
                  "isHost of the " + type + " device");
              assertTrue(
                  device.accepts(bytes),
                  "the " + type + " device refuses the int8 device's memory");
              assertFalse(
                  device.accepts(() -> 64),
                  "the " + type + " device accepts memory of no known kind");
            }
          }
        });
  }

  private static void allocatesZeroedMemory(RuleRunner runner) {
    onBackend(
        runner,
        backend -> {
          for (DataType<?> type : ElementBits.TYPES) {
            RankDevice<?> device = backend.device(type);
            device.free(device.allocate(0));
            // Each size twice, because a pooling allocator might reuse the memory without zeroing
            // it.
            for (int count : new int[] {1, 1, 1000, 1000, 20_001, 20_001}) {
              DeviceMemory memory = device.allocate(count);
              assertTrue(
                  memory.byteSize() >= (long) count * type.byteSize(),
                  "too little memory for " + count + " " + type);
              MemorySegment host = ElementBits.array(type, count).fill((byte) 1);
              device.read(memory, 0, host, 0, count);
              GuardedBuffer.compare("new " + type + " memory", type, host, _ -> 0);
              device.write(memory, 0, host.fill((byte) -1), 0, count);
              device.synchronize();
              device.free(memory);
            }
          }
        });
  }

  private static void fold(RuleRunner runner) {
    sweep(runner, ALL_TYPES, TestOperation.BUILT_IN, Values.SPECIAL, DeviceChecker::fold);
    sweep(runner, FLOATS, TestOperation.BUILT_IN, Values.ROUGH, DeviceChecker::fold);
  }

  private static void acceptsAnyHostMemory(RuleRunner runner) {
    onBackend(
        runner,
        backend -> {
          if (!backend.device(DataType.INT8).isHost()) {
            throw new TestAbortedException("the devices are not host devices");
          }
        });
    sweep(
        runner,
        ALL_TYPES,
        ONE_OF_EACH,
        Values.SPECIAL,
        checker -> checker.mixed().guarded().allCalls());
  }

  private static void concurrentCallers(RuleRunner runner) {
    RankBackend backend = runner.openRanks().bareBackend(1).backend(0);
    RankDevice<Integer> device = backend.device(DataType.INT32);
    try (RankThreads threads = new RankThreads(3, runner.underTest().deadline())) {
      List<DeviceMemory> memories = threads.map(_ -> device.allocate(1));
      threads.each(
          thread -> {
            for (int seed = 0; seed < runner.profile().pick(10, 300); seed++) {
              KernelArguments arguments =
                  new KernelArguments(
                      DataType.INT32, ReduceOp.SUM, Values.EXACT, 2000, 1, 2, 3, 3 * seed + thread);
              try (DeviceChecker checker = new DeviceChecker(backend, arguments)) {
                checker.chain();
                checker.guarded().fold();
              }
            }
            DeviceMemory fromOtherThread = memories.get((thread + 1) % memories.size());
            int[] value = {-1};
            device.read(fromOtherThread, 0, MemorySegment.ofArray(value), 0, 1);
            assertEquals(0, value[0], "memory that another thread allocated");
            device.free(fromOtherThread);
          });
    }
  }

  private static void survivesOutOfMemory(RuleRunner runner) {
    onBackend(
        runner,
        backend -> {
          RankDevice<Double> device = backend.device(DataType.FLOAT64);
          assertThrows(CclException.class, () -> device.allocate(1L << 55), "allocating 256 PiB");
          KernelArguments arguments =
              new KernelArguments(DataType.FLOAT64, ReduceOp.SUM, Values.EXACT, 100, 0, 0, 2, 0);
          try (DeviceChecker checker = new DeviceChecker(backend, arguments)) {
            checker.chain();
          }
        });
  }

  private static void sweepSpecialValues(
      RuleRunner runner,
      List<DataType<?>> types,
      List<ReduceOp> ops,
      Consumer<DeviceChecker> test) {
    sweep(runner, types, ops, Values.SPECIAL, test);
    sweep(runner, types, ops, Values.RAW, test);
  }

  /** Tests each type with each operator, on short ranges and on long ones. */
  private static void sweep(
      RuleRunner runner,
      List<DataType<?>> types,
      List<ReduceOp> ops,
      Values values,
      Consumer<DeviceChecker> test) {
    Consumer<KernelArguments> run =
        arguments ->
            onBackend(
                runner,
                backend -> {
                  try (DeviceChecker checker = new DeviceChecker(backend, arguments)) {
                    test.accept(checker);
                  }
                });
    for (DataType<?> type : types) {
      for (ReduceOp op : ops.stream().filter(each -> each.supports(type)).toList()) {
        runner.forAll(
            KernelArguments.any(type, op, values, 1, 8), runner.profile().pick(2, 40), run);
        runner.forAll(
            KernelArguments.any(type, op, values, LONG_COUNT, runner.profile().pick(12, 18)),
            runner.profile().pick(1, 5),
            run);
      }
    }
  }

  private static void onBackend(RuleRunner runner, Consumer<RankBackend> body) {
    BareBackend bare = runner.openRanks().bareBackend(1);
    bare.threads().onOneThread(() -> body.accept(bare.backend(0)));
  }
}
