package io.ccl.testkit.world;

import static io.ccl.testkit.data.Values.EXACT;
import static io.ccl.testkit.data.Values.ROUGH;
import static io.ccl.testkit.data.Values.SPECIAL;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.CclOptions;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.spi.Backend;
import io.ccl.spi.Collective;
import io.ccl.testkit.calls.CallGenerators;
import io.ccl.testkit.calls.CallOutcome;
import io.ccl.testkit.calls.Composite;
import io.ccl.testkit.calls.Layout;
import io.ccl.testkit.calls.RandomProgram;
import io.ccl.testkit.calls.TestCall;
import io.ccl.testkit.calls.TestOperation;
import io.ccl.testkit.calls.Tolerance;
import io.ccl.testkit.data.ElementBits;
import io.ccl.testkit.data.Storage;
import io.ccl.testkit.data.Values;
import io.ccl.testkit.harness.BackendUnderTest.Ability;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.wrappers.Wrappers;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitrary;

/** The rules for collectives, as a program sees them through the runtime. */
public final class CollectiveRules {
  /**
   * The values of the setting {@code algorithm}, except {@code hierarchical}, which needs several
   * hosts.
   */
  public static final List<String> ALGORITHMS =
      List.of(
          "one-shot",
          "direct",
          "dissemination",
          "ring",
          "recursive-doubling",
          "recursive-halving",
          "binomial-tree",
          "pipeline",
          "pairwise",
          "log-step");

  private static final long MAX_DELAY_NANOS = 200_000;

  private CollectiveRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule("C1", "Worked examples give their known results", CollectiveRules::examples),
        new Rule(
            "C2",
            "Every collective is right for every type and operator",
            CollectiveRules::everyOperation),
        new Rule(
            "C3", "Every world size, root and small count is right", CollectiveRules::everyShape),
        new Rule(
            "C4",
            "Counts on either side of each power of two are right",
            CollectiveRules::thresholds),
        new Rule(
            "C5",
            "Reductions keep Java's arithmetic for special values",
            runner ->
                random(
                    runner,
                    operation -> operation.reduces() && operation.op().isBuiltIn(),
                    SPECIAL)),
        new Rule(
            "C6",
            "Results have the same bits on all ranks and reruns",
            runner ->
                random(
                    runner,
                    operation -> operation.reduces() && operation.type().isFloatingPoint(),
                    ROUGH)),
        new Rule(
            "C7",
            "A user's operator is folded in rank order",
            runner -> random(runner, operation -> !operation.op().isBuiltIn(), EXACT)),
        new Rule(
            "C8",
            "Variable counts, buckets, shards and compression are right",
            CollectiveRules::composites),
        new Rule(
            "C9",
            "Programs that mix collectives, messages and splits are right",
            CollectiveRules::programs),
        new Rule(
            "C10",
            "Reproducible mode gives the left fold in rank order",
            CollectiveRules::reproducible),
        new Rule(
            "C11", "Every algorithm is right when it is forced", CollectiveRules::everyAlgorithm),
        new Rule("C12", "Unequal, interleaved hosts are right", CollectiveRules::hosts),
        new Rule(
            "C13",
            "Results do not depend on how bytes are cut or delayed",
            CollectiveRules::fragmentedAndDelayed));
  }

  private static void examples(RuleRunner runner) {
    runner
        .openRanks()
        .world(runner.ranks(2, 2))
        .each(
            world -> {
              int[] out = new int[1];
              int[] in = world.rank() == 0 ? new int[] {3, 4} : new int[] {30, 40};
              world.reduceScatter(DeviceBuffer.wrap(in), DeviceBuffer.wrap(out), ReduceOp.SUM);
              assertArrayEquals(
                  new int[] {world.rank() == 0 ? 33 : 44},
                  out,
                  "reduceScatter of [3,4] and [30,40]");
            });
    example(runner, DataType.FLOAT16, ReduceOp.AVG, 49_984, 50_000, 50_000, 50_000);
    example(runner, DataType.BFLOAT16, ReduceOp.SUM, 516, 512, 1, 1, 1, 1);
  }

  private static void example(
      RuleRunner runner, DataType<?> type, ReduceOp op, double expected, double... inputs) {
    if (runner.ranks(1, inputs.length) < inputs.length) {
      return;
    }
    runner
        .openRanks()
        .world(inputs.length)
        .each(
            world -> {
              short[] bits = {(short) ElementBits.fromDouble(type, inputs[world.rank()])};
              try (DeviceBuffer<?> data = world.allocate(type, 1)) {
                data.write(bits);
                world.allReduce(data, op);
                data.read(bits);
              }
              if (runner.tolerance() == Tolerance.NEVER
                  || !world.lastStats().algorithm().equals("native")) {
                assertEquals(expected, ElementBits.toDouble(type, bits[0]), type + " " + op);
              }
            });
  }

  private static void everyOperation(RuleRunner runner) {
    for (TestOperation operation : TestOperation.builtIn()) {
      Arbitrary<TestCall> calls =
          CallGenerators.of(
              runner.multiRankSizes(), List.of(operation), runner.profile().pick(9, 14), EXACT);
      check(runner, runner.openRanks().options().build(), calls, runner.profile().pick(1, 8));
    }
  }

  private static void everyShape(RuleRunner runner) {
    for (int ranks : runner.underTest().sizes()) {
      for (Collective collective : Collective.values()) {
        List<TestOperation> operations = builtIn(operation -> operation.collective() == collective);
        Arbitrary<TestCall> calls = CallGenerators.of(List.of(ranks), operations, 0, EXACT);
        for (long count : LongStream.of(0, 1, ranks - 1, ranks + 1).distinct().toArray()) {
          for (int root :
              IntStream.range(0, operations.getFirst().hasRoot() ? ranks : 1).toArray()) {
            check(
                runner,
                runner.openRanks().options().build(),
                calls.map(call -> call.withShape(ranks, count, root)),
                runner.profile().pick(1, 4));
          }
        }
      }
    }
  }

  private static void thresholds(RuleRunner runner) {
    List<Integer> sizes =
        IntStream.of(2, 3).map(size -> runner.ranks(1, size)).distinct().boxed().toList();
    for (int exponent = 4; exponent <= runner.profile().pick(20, 23); exponent++) {
      long bytes = 1L << exponent;
      // Thresholds are in bytes, but the oracle's time is per element, so large sizes use wide
      // types.
      int leastWidth = exponent < 15 ? 1 : 8;
      List<TestOperation> operations =
          builtIn(operation -> operation.type().byteSize() >= leastWidth);
      List<TestOperation> allReduces =
          operations.stream().filter(each -> each.collective() == Collective.ALL_REDUCE).toList();
      for (int extra : new int[] {-1, 0, 1}) {
        for (List<TestOperation> choice : List.of(allReduces, operations)) {
          Arbitrary<TestCall> calls =
              CallGenerators.of(sizes, choice, 0, EXACT)
                  .map(
                      call ->
                          call.withShape(
                              call.ranks(),
                              bytes / call.operation().type().byteSize() + extra,
                              call.root()));
          check(runner, runner.openRanks().options().build(), calls, runner.profile().pick(1, 3));
        }
      }
    }
  }

  private static void random(RuleRunner runner, Predicate<TestOperation> filter, Values values) {
    List<TestOperation> operations = TestOperation.all().stream().filter(filter).toList();
    Arbitrary<TestCall> calls =
        CallGenerators.of(
            runner.underTest().sizes(), operations, runner.profile().pick(13, 17), values);
    check(runner, runner.openRanks().options().build(), calls, runner.profile().pick(60, 1000));
  }

  private static void composites(RuleRunner runner) {
    for (Composite.Kind kind : Composite.Kind.values()) {
      runner.forAll(
          Composite.any(kind, runner.underTest().sizes(), runner.profile().pick(15, 19)),
          runner.profile().pick(5, 60),
          composite -> runner.openRanks().world(composite.ranks()).each(composite::run));
    }
  }

  private static void programs(RuleRunner runner) {
    List<Integer> sizes = runner.multiRankSizes();
    runner.forAll(
        RandomProgram.any(
            sizes.subList(0, Math.min(sizes.size(), runner.profile().pick(3, 8))),
            14,
            runner.profile().pick(16, 18)),
        runner.profile().pick(12, 300),
        program ->
            runner
                .openRanks()
                .world(program.ranks())
                .each(world -> program.run(world, runner.tolerance())));
    // The rules that follow open worlds of their own.
    runner.openRanks().close(runner.openRanks().options().build());
  }

  private static void reproducible(RuleRunner runner) {
    CclOptions options = runner.openRanks().options().reproducible(true).build();
    List<TestOperation> operations =
        builtIn(operation -> operation.reduces() && operation.type().isFloatingPoint());
    runner.forAll(
        CallGenerators.of(
            someSizes(runner, 4), operations, runner.profile().pick(16, 19), ROUGH, ROUGH, SPECIAL),
        runner.profile().pick(40, 500),
        call -> run(runner, options, call, Tolerance.NEVER));
    runner.openRanks().close(options);
  }

  private static void everyAlgorithm(RuleRunner runner) {
    runner.ranks(2, 2);
    for (int i = 0; i < ALGORITHMS.size(); i++) {
      // Use 3 or 5 ranks, because algorithms have special cases for sizes that are not powers of
      // two.
      checkForced(
          runner,
          runner.openRanks().options(),
          ALGORITHMS.get(i),
          someSizes(runner, Math.floorMod(runner.profile().seed() + i, 2) * 2 + 3));
    }
  }

  private static void hosts(RuleRunner runner) {
    runner.require(Ability.MANY_HOSTS);
    List<String> hosts =
        List.of("a", "b", "a", "c", "b", "a")
            .subList(0, runner.ranks(3, runner.profile().pick(5, 6)));
    checkForced(
        runner,
        runner.openRanks().options().setting("host.id", String.join(",", hosts)),
        "hierarchical",
        List.of(hosts.size()));
  }

  private static void checkForced(
      RuleRunner runner, CclOptions.Builder base, String algorithm, List<Integer> sizes) {
    CclOptions options = base.algorithm(algorithm).build();
    for (int ranks : sizes) {
      List<Collective> supported = supported(runner, options, algorithm, ranks);
      assertFalse(
          supported.isEmpty(),
          algorithm + " was forced on " + ranks + " ranks, but ran no collective");
      for (Collective collective : supported) {
        List<TestOperation> operations =
            TestOperation.all().stream().filter(each -> each.collective() == collective).toList();
        Arbitrary<TestCall> calls =
            CallGenerators.of(
                List.of(ranks), operations, runner.profile().pick(15, 16), EXACT, SPECIAL, ROUGH);
        try {
          check(runner, options, calls, runner.profile().pick(6, 8));
        } catch (AssertionError failure) {
          throw new AssertionError(
              "with " + algorithm + " forced: " + failure.getMessage(), failure);
        }
      }
      runner.openRanks().close(options);
    }
  }

  /** Tries each collective once, and returns those that ran the forced algorithm. */
  private static List<Collective> supported(
      RuleRunner runner, CclOptions options, String algorithm, int ranks) {
    List<Collective> supported = new ArrayList<>();
    for (Collective collective : Collective.values()) {
      TestOperation operation = builtIn(each -> each.collective() == collective).getFirst();
      TestCall call =
          new TestCall(
              ranks,
              operation,
              100,
              1,
              new Layout(false, 0, Storage.ALLOCATED, false),
              EXACT,
              false,
              0);
      if (run(runner, options, call, runner.tolerance()).getFirst().algorithm().equals(algorithm)) {
        supported.add(collective);
      }
    }
    return supported;
  }

  private static void fragmentedAndDelayed(RuleRunner runner) {
    Backend backend = runner.underTest().backend();
    for (Backend wrapped :
        List.of(
            Wrappers.trickling(backend),
            Wrappers.delaying(backend, MAX_DELAY_NANOS, runner.profile().seed()))) {
      CclOptions options = runner.openRanks().options().backend(wrapped).build();
      Arbitrary<TestCall> calls =
          CallGenerators.of(List.of(runner.ranks(2, 3)), TestOperation.all(), 8, EXACT, ROUGH);
      check(runner, options, calls, runner.profile().pick(25, 400));
      runner.openRanks().close(options);
    }
  }

  /**
   * Returns all world sizes of 2 and more in the thorough profile, and otherwise only {@code size}.
   */
  private static List<Integer> someSizes(RuleRunner runner, int size) {
    return runner.profile().thorough() ? runner.multiRankSizes() : List.of(runner.ranks(1, size));
  }

  private static List<TestOperation> builtIn(Predicate<TestOperation> filter) {
    return TestOperation.builtIn().stream().filter(filter).toList();
  }

  private static void check(
      RuleRunner runner, CclOptions options, Arbitrary<TestCall> calls, int tries) {
    runner.forAll(
        calls,
        tries,
        call -> {
          if (call.values() == ROUGH
              && call.operation().reduces()
              && call.operation().op().isCommutative()) {
            sameBits(runner, options, call);
          } else {
            run(runner, options, call, runner.tolerance());
          }
        });
  }

  private static void sameBits(RuleRunner runner, CclOptions options, TestCall call) {
    List<CallOutcome> first = run(runner, options, call, Tolerance.ALWAYS);
    List<CallOutcome> second = run(runner, options, call, Tolerance.ALWAYS);
    for (int rank = 0; rank < call.ranks(); rank++) {
      assertEquals(
          first.get(rank).digest(),
          second.get(rank).digest(),
          "rank " + rank + ": the hash of a rerun's bits");
      if (call.operation().collective() == Collective.ALL_REDUCE) {
        assertEquals(
            first.getFirst().digest(),
            first.get(rank).digest(),
            "rank " + rank + ": the hash of its bits beside rank 0's");
      }
    }
  }

  private static List<CallOutcome> run(
      RuleRunner runner, CclOptions options, TestCall call, Tolerance tolerance) {
    List<CallOutcome> outcomes =
        runner.openRanks().callRunner(call.ranks(), options).call(call, tolerance);
    for (int rank = 0; rank < outcomes.size(); rank++) {
      CallOutcome outcome = outcomes.get(rank);
      if (!outcome.fault().isEmpty()) {
        throw new AssertionError(
            "rank " + rank + ": " + outcome.fault() + " (algorithm " + outcome.algorithm() + ")");
      }
    }
    return outcomes;
  }
}
