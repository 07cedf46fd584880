package io.ccl.testkit.transport;

import static io.ccl.DataType.INT32;
import static io.ccl.ReduceOp.SUM;
import static io.ccl.spi.Lane.COLLECTIVE;
import static org.junit.jupiter.api.Assertions.assertTrue;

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
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import org.opentest4j.TestAbortedException;

/**
 * The rule for {@link RankTransport#tryReceiveWithHelp}, the optional receive in which the sender
 * writes part of the target.
 */
public final class HelpedReceiveRules {
  private static final long STAMP = 7;

  private HelpedReceiveRules() {}

  /** What rank 0 does with the bytes that rank 1 sends. */
  private enum Use {
    COPY,
    REDUCE,
    REDUCE_IN_PLACE,
    OTHER_STAMP,
    OTHER_LENGTH
  }

  private record Delivery(Use use, long count, int offset, Storage source, Storage target) {
    long bytes() {
      return count * Integer.BYTES;
    }
  }

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "T20",
            "A helped receive delivers the whole offer, or nothing",
            HelpedReceiveRules::deliveries));
  }

  private static void deliveries(RuleRunner runner) {
    int ranks = runner.ranks(2, 2);
    Arbitrary<Storage> storages =
        Arbitraries.of(Storage.ALLOCATED, Storage.ALLOCATED, Storage.ARRAY, Storage.UNALIGNED);
    for (Use use : Use.values()) {
      runner.forAll(
          Combinators.combine(
                  CallGenerators.upTo(1 << 17), CallGenerators.upTo(9), storages, storages)
              .as(
                  (count, offset, from, to) ->
                      new Delivery(use, (1 << 18) - count, offset, from, to)),
          runner.profile().pick(4, 60),
          delivery -> {
            BareBackend bare = runner.openRanks().bareBackend(ranks);
            List<RankTransport> transports = bare.transports();
            if (!bare.backend(0).device(INT32).isHost()) {
              throw new TestAbortedException("the devices are not host devices");
            }
            bare.threads()
                .each(
                    rank -> {
                      if (rank == 0) {
                        receive(bare, transports.get(0), delivery);
                      } else {
                        send(bare, transports.get(1), delivery);
                      }
                    });
            bare.threads().each(rank -> bare.allocations(rank).close());
          });
    }
  }

  private static void send(BareBackend bare, RankTransport transport, Delivery delivery) {
    GuardedBuffer<Integer> source = range("source", bare, 1, delivery.source, delivery);
    HostMemory memory = (HostMemory) source.memory();
    long[] sent = {0};
    Polling.until(
        bare.waitLimit(),
        () -> {
          long left = delivery.bytes() - sent[0];
          if (left > 0) {
            sent[0] +=
                transport.trySend(COLLECTIVE, 0, STAMP, memory, source.offset() + sent[0], left);
          }
          return transport.flush(COLLECTIVE) && sent[0] == delivery.bytes();
        },
        () -> "the offer was never taken");
    source.expectUnchanged();
  }

  private static void receive(BareBackend bare, RankTransport transport, Delivery delivery) {
    Use use = delivery.use;
    Data data = data(delivery);
    GuardedBuffer<Integer> target = range("target", bare, 0, delivery.target, delivery);
    GuardedBuffer<Integer> operand =
        use == Use.REDUCE ? range("operand", bare, 0, Storage.ALLOCATED, delivery) : target;
    boolean reduces = use == Use.REDUCE || use == Use.REDUCE_IN_PLACE;
    AtomicReference<Shortcut> state = new AtomicReference<>(Shortcut.WAITING);
    Polling.until(
        bare.waitLimit(),
        () -> {
          state.set(
              transport.tryReceiveWithHelp(
                  1,
                  use == Use.OTHER_STAMP ? STAMP + 1 : STAMP,
                  bare.backend(0).device(INT32),
                  reduces ? SUM : null,
                  (HostMemory) target.memory(),
                  target.offset(),
                  (HostMemory) operand.memory(),
                  operand.offset(),
                  delivery.bytes() - (use == Use.OTHER_LENGTH ? 8 : 0)));
          return state.get() != Shortcut.WAITING;
        },
        () -> "tryReceiveWithHelp is still waiting");
    if (state.get() == Shortcut.DONE) {
      assertTrue(reduces || use == Use.COPY, "DONE, though the offer is another");
      target.expect(i -> reduces ? data.fold(2, i) : data.at(1, i));
    } else {
      receiveAsUsual(bare, transport, data, delivery.bytes());
      target.expectUnchanged();
    }
    if (use == Use.REDUCE) {
      operand.expectUnchanged();
    }
  }

  private static void receiveAsUsual(
      BareBackend bare, RankTransport transport, Data data, long bytes) {
    CheckingSink sink = new CheckingSink(data, 1);
    Polling.until(
        bare.waitLimit(),
        () -> {
          transport.tryReceive(COLLECTIVE, 1, sink);
          return sink.received() == bytes;
        },
        () -> "the offer did not arrive in the usual way after help was declined");
  }

  private static GuardedBuffer<Integer> range(
      String name, BareBackend bare, int rank, Storage storage, Delivery delivery) {
    Data data = data(delivery);
    return new GuardedBuffer<>(
        name,
        bare.allocations(rank),
        storage,
        INT32,
        delivery.offset + rank,
        delivery.count,
        i -> data.at(rank, i));
  }

  private static Data data(Delivery delivery) {
    return new Data(INT32, SUM, Values.EXACT, 2, delivery.count);
  }
}
