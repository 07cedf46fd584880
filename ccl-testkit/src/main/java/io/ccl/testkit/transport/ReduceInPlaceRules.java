package io.ccl.testkit.transport;

import static io.ccl.DataType.INT32;
import static io.ccl.ReduceOp.SUM;
import static io.ccl.spi.Lane.COLLECTIVE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.spi.HostMemory;
import io.ccl.spi.RankTransport;
import io.ccl.spi.RankTransport.Shortcut;
import io.ccl.testkit.calls.CallGenerators;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.GuardedBuffer;
import io.ccl.testkit.data.Storage;
import io.ccl.testkit.data.Values;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Combinators;
import org.opentest4j.TestAbortedException;

/** The rule for {@link RankTransport#tryReduceInPlace}, the optional shortcut between two ranks. */
public final class ReduceInPlaceRules {
  private ReduceInPlaceRules() {}

  /** How rank 1 differs from rank 0. */
  private enum Variation {
    NONE,
    STORAGE,
    STAMP,
    LENGTH,
    SENDS_AS_USUAL
  }

  private record Reduction(Variation variation, long count, int offset, Storage storage) {
    boolean has(Variation wanted, int rank) {
      return variation == wanted && rank == 1;
    }

    long count(int rank) {
      return count + (has(Variation.LENGTH, rank) ? 2 : 0);
    }
  }

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "T19",
            "Both ranks take the in-place shortcut, or neither does",
            ReduceInPlaceRules::bothOrNeither));
  }

  private static void bothOrNeither(RuleRunner runner) {
    int ranks = runner.ranks(2, 2);
    for (Variation variation : Variation.values()) {
      runner.forAll(
          Combinators.combine(
                  CallGenerators.sizes(runner.profile().pick(19, 22)),
                  CallGenerators.upTo(9),
                  Arbitraries.of(
                      Storage.ALLOCATED, Storage.ALLOCATED, Storage.ARRAY, Storage.UNALIGNED))
              .as(
                  (size, offset, storage) ->
                      new Reduction(variation, 1 + size.count(Integer.BYTES), offset, storage)),
          runner.profile().pick(variation == Variation.NONE ? 24 : 8, 200),
          reduction -> {
            BareBackend bare = runner.openRanks().bareBackend(ranks);
            List<RankTransport> transports = bare.transports();
            List<Shortcut> outcomes =
                bare.threads().map(rank -> reduce(bare, transports.get(rank), rank, reduction));
            assertEquals(outcomes.get(0), outcomes.get(1), "how it ended on rank 1, beside rank 0");
            bare.threads().each(rank -> bare.allocations(rank).close());
          });
    }
  }

  private static Shortcut reduce(
      BareBackend bare, RankTransport transport, int rank, Reduction reduction) {
    if (!bare.backend(rank).device(INT32).isHost()) {
      throw new TestAbortedException("the devices are not host devices");
    }
    Data data = new Data(INT32, SUM, Values.EXACT, 2, reduction.count);
    Storage storage = reduction.storage.next(reduction.has(Variation.STORAGE, rank) ? 1 : 0);
    GuardedBuffer<Integer> range =
        new GuardedBuffer<>(
            "data",
            bare.allocations(rank),
            storage,
            INT32,
            reduction.offset + rank,
            reduction.count(rank),
            i -> data.at(rank, i));
    HostMemory memory = (HostMemory) range.memory();
    long stamp = reduction.has(Variation.STAMP, rank) ? 8 : 7;
    long bytes = reduction.count(rank) * Integer.BYTES;
    AtomicReference<Shortcut> state = new AtomicReference<>(Shortcut.DECLINED);
    if (!reduction.has(Variation.SENDS_AS_USUAL, rank)) {
      Polling.until(
          bare.waitLimit(),
          () -> {
            state.set(
                transport.tryReduceInPlace(
                    1 - rank,
                    stamp,
                    bare.backend(rank).device(INT32),
                    SUM,
                    memory,
                    range.offset(),
                    bytes));
            transport.flush(COLLECTIVE);
            return state.get() != Shortcut.WAITING;
          },
          () -> "tryReduceInPlace is still waiting");
    }
    if (state.get() == Shortcut.DONE) {
      assertFalse(
          reduction.variation != Variation.NONE && reduction.variation != Variation.STORAGE,
          "DONE, though the ranks differ");
      range.expect(i -> data.fold(2, i));
      return Shortcut.DONE;
    }
    long[] sent = {0};
    CheckingSink sink = new CheckingSink(data, 1 - rank);
    long expected = reduction.count(1 - rank) * Integer.BYTES;
    Polling.until(
        bare.waitLimit(),
        () -> {
          sent[0] +=
              sent[0] < bytes
                  ? transport.trySend(
                      COLLECTIVE,
                      1 - rank,
                      stamp,
                      memory,
                      range.offset() + sent[0],
                      bytes - sent[0])
                  : 0;
          transport.tryReceive(COLLECTIVE, 1 - rank, sink);
          return transport.flush(COLLECTIVE) && sent[0] == bytes && sink.received() == expected;
        },
        () -> "the range did not cross in the usual way after the shortcut was declined");
    range.expectUnchanged();
    return Shortcut.DECLINED;
  }
}
