package io.ccl.testkit.transport;

import static io.ccl.DataType.INT32;
import static io.ccl.ReduceOp.SUM;
import static io.ccl.spi.Lane.COLLECTIVE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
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
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Combinators;
import org.opentest4j.TestAbortedException;

/**
 * The rules for the optional shortcuts {@link RankTransport#tryReduceInPlace} and {@link
 * RankTransport#tryAllReduceInPlace}.
 */
public final class ReduceInPlaceRules {
  private ReduceInPlaceRules() {}

  /** How rank 1 differs from the others. */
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
            runner -> allOrNone(runner, runner.ranks(2, 2))));
  }

  public static List<Rule> amongAllRanks() {
    return List.of(
        new Rule(
            "T21",
            "All ranks take the all-reduce shortcut, or none does",
            runner -> allOrNone(runner, runner.ranks(3, 3))));
  }

  private static void allOrNone(RuleRunner runner, int ranks) {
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
                bare.threads()
                    .map(rank -> reduce(bare, transports.get(rank), rank, ranks, reduction));
            assertEquals(
                Collections.nCopies(ranks, outcomes.get(0)), outcomes, "how it ended on each rank");
            bare.threads().each(rank -> bare.allocations(rank).close());
          });
    }
  }

  private static Shortcut reduce(
      BareBackend bare, RankTransport transport, int rank, int ranks, Reduction reduction) {
    if (!bare.backend(rank).device(INT32).isHost()) {
      throw new TestAbortedException("the devices are not host devices");
    }
    Data data = new Data(INT32, SUM, Values.EXACT, ranks, reduction.count);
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
    int[] peers = IntStream.range(0, ranks).filter(peer -> peer != rank).toArray();
    long shardStart = reduction.count(rank) * rank / ranks * Integer.BYTES;
    long shardEnd = reduction.count(rank) * (rank + 1) / ranks * Integer.BYTES;
    RankDevice<Integer> device = bare.backend(rank).device(INT32);
    AtomicReference<Shortcut> state = new AtomicReference<>(Shortcut.DECLINED);
    if (!reduction.has(Variation.SENDS_AS_USUAL, rank)) {
      Polling.until(
          bare.waitLimit(),
          () -> {
            state.set(
                ranks == 2
                    ? transport.tryReduceInPlace(
                        1 - rank, stamp, device, SUM, memory, range.offset(), bytes)
                    : transport.tryAllReduceInPlace(
                        peers,
                        stamp,
                        device,
                        SUM,
                        memory,
                        range.offset(),
                        bytes,
                        shardStart,
                        shardEnd - shardStart));
            transport.flush(COLLECTIVE);
            return state.get() != Shortcut.WAITING;
          },
          () -> "the shortcut is still waiting");
    }
    if (state.get() == Shortcut.DONE) {
      assertFalse(
          reduction.variation != Variation.NONE && reduction.variation != Variation.STORAGE,
          "DONE, though the ranks differ");
      range.expect(i -> data.fold(ranks, i));
      return Shortcut.DONE;
    }
    long[] sent = new long[ranks];
    List<CheckingSink> sinks =
        IntStream.range(0, ranks).mapToObj(peer -> new CheckingSink(data, peer)).toList();
    Polling.until(
        bare.waitLimit(),
        () -> {
          boolean crossed = true;
          for (int peer : peers) {
            if (sent[peer] < bytes) {
              sent[peer] +=
                  transport.trySend(
                      COLLECTIVE,
                      peer,
                      stamp,
                      memory,
                      range.offset() + sent[peer],
                      bytes - sent[peer]);
            }
            transport.tryReceive(COLLECTIVE, peer, sinks.get(peer));
            crossed &=
                sent[peer] == bytes
                    && sinks.get(peer).received() == reduction.count(peer) * Integer.BYTES;
          }
          return transport.flush(COLLECTIVE) && crossed;
        },
        () -> "the range did not cross in the usual way after the shortcut was declined");
    range.expectUnchanged();
    return Shortcut.DECLINED;
  }
}
