package io.ccl.testkit.natives;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import io.ccl.spi.NativeCollectives;
import io.ccl.testkit.calls.CallGenerators;
import io.ccl.testkit.calls.CheckedCall;
import io.ccl.testkit.calls.Layout;
import io.ccl.testkit.calls.TestCall;
import io.ccl.testkit.calls.TestOperation;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.GuardedBuffer;
import io.ccl.testkit.data.Storage;
import io.ccl.testkit.data.Values;
import io.ccl.testkit.harness.Allocations;
import io.ccl.testkit.harness.BackendUnderTest.Ability;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Combinators;
import org.opentest4j.TestAbortedException;

/** The rules for a backend's native collectives, which are called directly, without the runtime. */
public final class NativeRules {
  private static final Duration OBSERVATION_TIME = Duration.ofMillis(30);

  private NativeRules() {}

  /**
   * Each ordered pair of ranks maps to one bit of {@code pattern}, and has a transfer if that bit
   * is 0.
   */
  private record Exchange(int pattern, long bytes, int offset, Storage storage) {
    long bytes(int from, int to) {
      return from != to && (pattern >> ((from * 5 + to) % 16) & 1) == 0 ? bytes + from : 0;
    }
  }

  public static List<Rule> all() {
    return List.of(
        new Rule("N1", "All ranks give the same answers", NativeRules::ranksAnswerAlike),
        new Rule(
            "N2",
            "An accepted call gives the right result and writes nothing else",
            NativeRules::acceptedCallsAreRight),
        new Rule("N3", "An exchange delivers each send to its receive", NativeRules::exchanges),
        new Rule(
            "N4",
            "isDone does not block, and close aborts without waiting for a peer",
            NativeRules::closeAborts));
  }

  private static void ranksAnswerAlike(RuleRunner runner) {
    BareBackend bare = runner.openRanks().bareBackend(runner.ranks(1, 3));
    for (Optional<NativeCollectives> natives : bare.natives()) {
      assertEquals(
          runner.has(Ability.NATIVE_COLLECTIVES),
          natives.isPresent(),
          "whether there are native collectives, as withNativeCollectives() declares");
    }
    if (runner.has(Ability.NATIVE_COLLECTIVES)) {
      List<List<String>> answers = bare.threads().map(rank -> answers(natives(bare, rank)));
      for (int rank = 1; rank < answers.size(); rank++) {
        for (int i = 0; i < answers.getFirst().size(); i++) {
          assertEquals(
              answers.getFirst().get(i),
              answers.get(rank).get(i),
              "rank " + rank + " beside rank 0");
        }
      }
    }
  }

  private static List<String> answers(NativeCollectives natives) {
    List<String> answers = new ArrayList<>();
    answers.add("exchanges: " + natives.exchanges() + ", checksCalls: " + natives.checksCalls());
    for (TestOperation operation : TestOperation.builtIn()) {
      LongStream.of(1, 1000, 1L << 32)
          .forEach(
              count ->
                  answers.add(
                      operation + " x " + count + ": " + accepts(natives, operation, count)));
    }
    return answers;
  }

  private static void acceptedCallsAreRight(RuleRunner runner) {
    runner.require(Ability.NATIVE_COLLECTIVES);
    int ranks = runner.ranks(1, 3);
    for (TestOperation operation : accepted(runner, ranks)) {
      runner.forAll(
          CallGenerators.of(
                  List.of(ranks),
                  List.of(operation),
                  runner.profile().pick(12, 20),
                  Values.EXACT,
                  Values.SPECIAL)
              .map(call -> call.withShape(ranks, call.count() + 1, call.root())),
          runner.profile().pick(1, 6),
          call -> run(runner, runner.openRanks().bareBackend(ranks), call));
    }
  }

  private static void run(RuleRunner runner, BareBackend bare, TestCall call) {
    bare.natives();
    bare.threads()
        .each(
            rank -> {
              NativeCollectives natives = natives(bare, rank);
              if (accepts(natives, call.operation(), call.count())) {
                CheckedCall<?> checked = CheckedCall.prepare(call, rank, bare.allocations(rank));
                checked.start(natives);
                await(bare, natives);
                checked.verify(runner.tolerance(), "native");
                bare.allocations(rank).close();
              }
            });
  }

  private static void exchanges(RuleRunner runner) {
    runner.require(Ability.NATIVE_COLLECTIVES);
    int ranks = runner.ranks(2, 3);
    BareBackend first = runner.openRanks().bareBackend(ranks);
    first.natives();
    if (!first.threads().map(rank -> natives(first, rank).exchanges()).getFirst()) {
      throw new TestAbortedException("exchanges() is false");
    }
    runner.forAll(
        Combinators.combine(
                CallGenerators.upTo(0xffff),
                CallGenerators.sizes(runner.profile().pick(16, 22)),
                CallGenerators.upTo(9),
                Arbitraries.of(Storage.class))
            .as(
                (pattern, size, offset, storage) ->
                    new Exchange(pattern, 1 + size.count(1), offset, storage)),
        runner.profile().pick(30, 300),
        exchange -> {
          BareBackend bare = runner.openRanks().bareBackend(ranks);
          bare.natives();
          bare.threads().each(rank -> exchange(bare, rank, exchange));
        });
  }

  private static void exchange(BareBackend bare, int rank, Exchange exchange) {
    NativeCollectives natives = natives(bare, rank);
    Allocations allocations = bare.allocations(rank);
    Data data = new Data(DataType.INT8, ReduceOp.SUM, Values.RAW, bare.size(), exchange.pattern);
    List<Runnable> checks = new ArrayList<>();
    for (int i = 0; i < bare.size(); i++) {
      int peer = i;
      Storage storage = exchange.storage.next(rank + peer);
      long out = exchange.bytes(rank, peer);
      if (out > 0) {
        GuardedBuffer<Byte> source =
            new GuardedBuffer<>(
                "to rank " + peer,
                allocations,
                storage,
                DataType.INT8,
                exchange.offset,
                out,
                at -> data.at(rank, peer + at));
        natives.addSend(peer, source.memory(), source.offset(), out);
        checks.add(source::expectUnchanged);
      }
      long in = exchange.bytes(peer, rank);
      if (in > 0) {
        GuardedBuffer<Byte> target =
            new GuardedBuffer<>(
                "from rank " + peer,
                allocations,
                storage.next(rank),
                DataType.INT8,
                exchange.offset / 2,
                in,
                GuardedBuffer.FILLER);
        natives.addReceive(peer, target.memory(), target.offset(), in);
        checks.add(() -> target.expect(at -> data.at(peer, rank + at)));
      }
    }
    if (!checks.isEmpty()) {
      natives.startExchange();
      await(bare, natives);
    }
    checks.forEach(Runnable::run);
    allocations.close();
  }

  private static void closeAborts(RuleRunner runner) {
    runner.require(Ability.NATIVE_COLLECTIVES);
    int ranks = runner.ranks(2, 2);
    // Rank 0, as the root, cannot finish these alone.
    List<Collective> waiting =
        List.of(
            Collective.ALL_REDUCE,
            Collective.ALL_GATHER,
            Collective.REDUCE_SCATTER,
            Collective.ALL_TO_ALL,
            Collective.REDUCE,
            Collective.GATHER);
    TestOperation operation =
        accepted(runner, ranks).stream()
            .filter(each -> waiting.contains(each.collective()))
            .findFirst()
            .orElseThrow(() -> new TestAbortedException("no accepted call has to wait for a peer"));
    TestCall call =
        new TestCall(
            ranks,
            operation,
            1000,
            0,
            new Layout(false, 0, Storage.ALLOCATED, false),
            Values.EXACT,
            false,
            0);
    runner
        .openRanks()
        .onNewBareBackend(
            ranks,
            bare -> {
              run(runner, bare, call);
              bare.threads()
                  .onOneThread(
                      () -> {
                        NativeCollectives natives = natives(bare, 0);
                        CheckedCall.prepare(call, 0, bare.allocations(0)).start(natives);
                        assertFalse(
                            Polling.within(OBSERVATION_TIME, natives::isDone),
                            "isDone, though rank 1 never started");
                        natives.close();
                        natives.close();
                      });
            });
  }

  private static List<TestOperation> accepted(RuleRunner runner, int ranks) {
    BareBackend bare = runner.openRanks().bareBackend(ranks);
    bare.natives();
    List<TestOperation> accepted =
        bare.threads()
            .map(
                rank ->
                    TestOperation.builtIn().stream()
                        .filter(operation -> operation.collective() != Collective.BARRIER)
                        .filter(operation -> accepts(natives(bare, rank), operation, 1000))
                        .toList())
            .getFirst();
    if (accepted.isEmpty()) {
      throw new TestAbortedException("no call of 1000 elements is accepted");
    }
    return accepted;
  }

  private static boolean accepts(NativeCollectives natives, TestOperation operation, long count) {
    return natives.accepts(
        operation.collective(),
        operation.type(),
        operation.reduces() ? operation.op() : null,
        count);
  }

  private static NativeCollectives natives(BareBackend bare, int rank) {
    Optional<NativeCollectives> natives = bare.natives().get(rank);
    assertTrue(
        natives.isPresent(), "there are no native collectives, though the fixture declares them");
    return natives.get();
  }

  private static void await(BareBackend bare, NativeCollectives natives) {
    Polling.until(bare.waitLimit(), natives::isDone, () -> "isDone is still false");
  }
}
