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
  private static final List<DataType<?>> ALL_TYPES = DataType.values();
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
  // Enough for every kind of special value to fall in a vector lane.
  private static final int LONG_RUN = 300;

  private DeviceRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "D1",
            "There is a device for each type, and all share one memory space",
            DeviceRules::everyType),
        new Rule("D2", "Allocated memory is zeroed, and may be empty", DeviceRules::zeroed),
        new Rule(
            "D3",
            "Write and read move the range at their offsets",
            kit ->
                sweep(
                    kit,
                    ALL_TYPES,
                    SUM,
                    Values.RAW,
                    probe -> {
                      probe.write();
                      probe.read();
                    })),
        new Rule(
            "D4",
            "Copy moves the range at its offsets",
            kit -> sweep(kit, ALL_TYPES, SUM, Values.RAW, DeviceProbe::copy)),
        new Rule(
            "D5",
            "Reduce combines every element of the range",
            kit -> sweep(kit, ALL_TYPES, COMBINERS, Values.PLAIN, DeviceProbe::reduce)),
        new Rule(
            "D6",
            "The target of a reduce may be either operand",
            kit -> sweep(kit, ALL_TYPES, COMBINERS, Values.PLAIN, DeviceProbe::reduceInPlace)),
        new Rule(
            "D7",
            "Integers wrap, and unsigned ones compare unsigned",
            kit -> sweep(kit, INTEGERS, COMBINERS, Values.SPECIAL, DeviceProbe::reduce)),
        new Rule(
            "D8",
            "Floating-point results are rounded to nearest even",
            kit -> sweep(kit, FLOATS, COMBINERS, Values.ROUGH, DeviceProbe::reduce)),
        new Rule(
            "D9",
            "NaNs, infinities, zeros and subnormals behave as in Java",
            kit -> awkward(kit, FLOATS, COMBINERS, DeviceProbe::reduce)),
        new Rule(
            "D10",
            "Finish divides or scales",
            kit -> awkward(kit, ALL_TYPES, FINISHERS, DeviceProbe::finish)),
        new Rule(
            "D11",
            "Fold goes from left to right, and rounds 16-bit floats once",
            DeviceRules::fold),
        new Rule(
            "D12",
            "Nothing outside the target range is written",
            kit ->
                sweep(
                    kit,
                    ALL_TYPES,
                    TestOperation.BUILT_IN,
                    Values.PLAIN,
                    probe -> probe.guarded().everything())),
        new Rule(
            "D13",
            "One thread's calls take effect in order",
            kit -> sweep(kit, ALL_TYPES, SUM, Values.EXACT, DeviceProbe::chain)),
        new Rule("D14", "A host device takes any host memory", DeviceRules::anyHostMemory),
        new Rule("D15", "Any thread may call, and several at once", DeviceRules::threads),
        new Rule(
            "D16",
            "Lack of room is a CclException, and the device stays usable",
            DeviceRules::noRoom));
  }

  private static void everyType(RuleRunner kit) {
    onBackend(
        kit,
        backend -> {
          try (Allocations allocations = new Allocations(backend)) {
            DeviceMemory bytes = allocations.memory(backend.device(DataType.INT8), 64);
            for (DataType<?> type : DataType.values()) {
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

  private static void zeroed(RuleRunner kit) {
    onBackend(
        kit,
        backend -> {
          for (DataType<?> type : DataType.values()) {
            RankDevice<?> device = backend.device(type);
            device.free(device.allocate(0));
            // Each size twice, since a pool would hand the dirty memory out again.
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

  private static void fold(RuleRunner kit) {
    sweep(kit, ALL_TYPES, TestOperation.BUILT_IN, Values.SPECIAL, DeviceProbe::fold);
    sweep(kit, FLOATS, TestOperation.BUILT_IN, Values.ROUGH, DeviceProbe::fold);
  }

  private static void anyHostMemory(RuleRunner kit) {
    onBackend(
        kit,
        backend -> {
          if (!backend.device(DataType.INT8).isHost()) {
            throw new TestAbortedException("the devices are not host devices");
          }
        });
    sweep(
        kit, ALL_TYPES, ONE_OF_EACH, Values.SPECIAL, probe -> probe.mixed().guarded().everything());
  }

  private static void threads(RuleRunner kit) {
    RankBackend backend = kit.rigs().bench(1).backend(0);
    RankDevice<Integer> device = backend.device(DataType.INT32);
    try (RankThreads crew = new RankThreads(3, kit.subject().deadline())) {
      List<DeviceMemory> memories = crew.map(_ -> device.allocate(1));
      crew.each(
          thread -> {
            for (int seed = 0; seed < kit.profile().pick(10, 300); seed++) {
              KernelArguments launch =
                  new KernelArguments(
                      DataType.INT32, ReduceOp.SUM, Values.EXACT, 2000, 1, 2, 3, 3 * seed + thread);
              try (DeviceProbe probe = new DeviceProbe(backend, launch)) {
                probe.chain();
                probe.guarded().fold();
              }
            }
            DeviceMemory anothers = memories.get((thread + 1) % memories.size());
            int[] value = {-1};
            device.read(anothers, 0, MemorySegment.ofArray(value), 0, 1);
            assertEquals(0, value[0], "memory that another thread allocated");
            device.free(anothers);
          });
    }
  }

  private static void noRoom(RuleRunner kit) {
    onBackend(
        kit,
        backend -> {
          RankDevice<Double> device = backend.device(DataType.FLOAT64);
          assertThrows(CclException.class, () -> device.allocate(1L << 55), "allocating 256 PiB");
          KernelArguments launch =
              new KernelArguments(DataType.FLOAT64, ReduceOp.SUM, Values.EXACT, 100, 0, 0, 2, 0);
          try (DeviceProbe probe = new DeviceProbe(backend, launch)) {
            probe.chain();
          }
        });
  }

  private static void awkward(
      RuleRunner kit, List<DataType<?>> types, List<ReduceOp> ops, Consumer<DeviceProbe> test) {
    sweep(kit, types, ops, Values.SPECIAL, test);
    sweep(kit, types, ops, Values.RAW, test);
  }

  /** Tests each type with each operator, on short runs and on a long one. */
  private static void sweep(
      RuleRunner kit,
      List<DataType<?>> types,
      List<ReduceOp> ops,
      Values values,
      Consumer<DeviceProbe> test) {
    Consumer<KernelArguments> run =
        launch ->
            onBackend(
                kit,
                backend -> {
                  try (DeviceProbe probe = new DeviceProbe(backend, launch)) {
                    test.accept(probe);
                  }
                });
    for (DataType<?> type : types) {
      for (ReduceOp op : ops.stream().filter(each -> each.supports(type)).toList()) {
        kit.forAll(KernelArguments.any(type, op, values, 1, 8), kit.profile().pick(2, 40), run);
        kit.forAll(
            KernelArguments.any(type, op, values, LONG_RUN, kit.profile().pick(12, 18)),
            kit.profile().pick(1, 5),
            run);
      }
    }
  }

  private static void onBackend(RuleRunner kit, Consumer<RankBackend> body) {
    BareBackend bench = kit.rigs().bench(1);
    bench.crew().alone(() -> body.accept(bench.backend(0)));
  }
}
