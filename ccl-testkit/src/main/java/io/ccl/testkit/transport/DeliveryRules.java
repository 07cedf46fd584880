package io.ccl.testkit.transport;

import static io.ccl.spi.Lane.COLLECTIVE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.SPARSE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.ccl.CclException;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.harness.TempDirectory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.function.Executable;

/**
 * The rules for moving bytes. Each relies only on those before it, so the first failure is the
 * cause.
 */
public final class DeliveryRules {
  private static final long MAX_BUFFERED = 256L << 20;
  private static final Duration FULL_AFTER = Duration.ofMillis(30);

  private DeliveryRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule("T1", "No call blocks", DeliveryRules::neverBlocks),
        new Rule(
            "T2",
            "Bytes arrive complete, once, in order and unchanged",
            DeliveryRules::deliversReliably),
        new Rule(
            "T3",
            "The source may be any host memory, at any offset",
            runner -> deliver(runner, offer -> offer)),
        new Rule(
            "T4",
            "A fragment has its offer's stamp, and is cut only at granules",
            runner -> deliver(runner, offer -> offer, TrafficOption.CHECK_FRAMING)),
        new Rule(
            "T5",
            "What the sink leaves is offered again",
            runner ->
                deliver(
                    runner,
                    offer -> offer,
                    TrafficOption.CHECK_FRAMING,
                    TrafficOption.PARTIAL_CONSUMPTION)),
        new Rule(
            "T6",
            "Bytes that were taken may be overwritten at once",
            runner -> deliver(runner, offer -> offer, TrafficOption.OVERWRITE_SOURCE)),
        new Rule("T7", "The sink's exception passes through", DeliveryRules::sinkThrows),
        new Rule("T8", "Buffering is bounded", DeliveryRules::boundsBuffering),
        new Rule(
            "T9",
            "A full lane holds up no other lane or peer",
            DeliveryRules::fullLaneBlocksNothingElse),
        new Rule("T10", "All ranks may send and receive at once", DeliveryRules::allRanksAtOnce),
        new Rule(
            "T11",
            "Groups are separate, and their ranks agree on isMemory",
            DeliveryRules::groupsAreSeparate),
        new Rule(
            "T12", "Offsets and lengths may exceed 2^31", DeliveryRules::hugeOffsetsAndLengths));
  }

  /** Runs the body on one thread, with the transports of a group that it may leave in any state. */
  static void withNewGroup(
      RuleRunner runner, int ranks, BiConsumer<BareBackend, List<RankTransport>> body) {
    BareBackend bare = runner.openRanks().bareBackend(runner.ranks(2, ranks));
    List<RankTransport> transports = bare.connect();
    bare.threads().onOneThread(() -> body.accept(bare, transports));
    bare.threads().each(rank -> transports.get(rank).close());
  }

  /** Sends from rank 0 to rank 1, which consumes nothing, until no more is taken. */
  static long fill(List<RankTransport> transports, Lane lane, long limit) {
    HostMemory source = HostMemory.of(MemorySegment.ofArray(new byte[1 << 20]));
    long[] total = {0};
    boolean moving = true;
    while (moving && total[0] < limit) {
      moving =
          Polling.within(
              FULL_AFTER,
              () -> {
                long start = total[0] % source.byteSize();
                long taken =
                    transports.get(0).trySend(lane, 1, 7, source, start, source.byteSize() - start);
                transports.get(0).flush(lane);
                transports.get(1).tryReceive(lane, 0, (_, _, _, _) -> 0);
                total[0] += taken;
                return taken > 0;
              });
    }
    return total[0];
  }

  private static void neverBlocks(RuleRunner runner) {
    withNewGroup(
        runner,
        2,
        (_, transports) -> {
          for (Lane lane : Lane.values()) {
            FragmentSink sink = (_, _, _, _) -> fail("a fragment arrived before any was sent");
            assertEquals(
                0, transports.get(1).tryReceive(lane, 0, sink), "tryReceive with nothing sent");
            fill(transports, lane, MAX_BUFFERED / 8);
          }
          transports.get(0).evidence(1);
          transports.get(0).drain();
        });
  }

  private static void deliversReliably(RuleRunner runner) {
    deliver(runner, Offer::plain);
    // Enough to wrap any ring, in many small frames and in a few large ones.
    List<Offer> offers = new ArrayList<>();
    for (int i = 0; i < 3_000; i++) {
      offers.add(Offer.plain(0, 1, COLLECTIVE, 1 + i % 301));
    }
    offers.addAll(Collections.nCopies(3, Offer.plain(0, 1, COLLECTIVE, (3 << 20) + 1)));
    deliver(runner, offers);
    CounterOverflowCheck.check(runner);
  }

  private static void deliver(
      RuleRunner runner, UnaryOperator<Offer> form, TrafficOption... options) {
    runner.forAll(
        Offer.lists(runner.ranks(2, 3), runner.profile().pick(18, 22))
            .map(offers -> offers.stream().map(form).toList()),
        runner.profile().pick(20, 200),
        offers -> deliver(runner, offers, options));
  }

  private static void deliver(RuleRunner runner, List<Offer> offers, TrafficOption... options) {
    BareBackend bare = runner.openRanks().bareBackend(runner.ranks(2, 3));
    List<RankTransport> transports = bare.transports();
    bare.threads().onOneThread(() -> new Traffic(bare, transports, offers, options).deliver());
    bare.threads().each(rank -> bare.allocations(rank).close());
  }

  private static void sinkThrows(RuleRunner runner) {
    withNewGroup(
        runner,
        2,
        (bare, transports) -> {
          CclException refusal = new CclException("the sink's own exception");
          boolean[] offered = {false};
          FragmentSink sink =
              (_, _, _, _) -> {
                offered[0] = true;
                throw refusal;
              };
          Traffic traffic =
              new Traffic(bare, transports, List.of(Offer.plain(0, 1, COLLECTIVE, 100)));
          Executable receiving =
              () ->
                  traffic.until(
                      () -> {
                        traffic.send(0);
                        traffic.flush(0);
                        transports.get(1).tryReceive(COLLECTIVE, 0, sink);
                        return offered[0];
                      });
          assertSame(
              refusal,
              assertThrows(CclException.class, receiving, "tryReceive with a sink that throws"));
        });
  }

  private static void boundsBuffering(RuleRunner runner) {
    withNewGroup(
        runner,
        2,
        (bare, transports) -> {
          for (Lane lane : Lane.values()) {
            new Traffic(bare, transports, List.of(Offer.plain(0, 1, lane, 8))).deliver();
          }
          for (Lane lane : Lane.values()) {
            long taken = fill(transports, lane, MAX_BUFFERED);
            assertTrue(
                taken < MAX_BUFFERED,
                lane + " took " + taken + " bytes for a peer that consumed none");
          }
        });
  }

  private static void fullLaneBlocksNothingElse(RuleRunner runner) {
    for (Lane full : Lane.values()) {
      withNewGroup(
          runner,
          3,
          (bare, transports) -> {
            new Traffic(bare, transports, List.of(Offer.plain(0, 1, full, 8))).deliver();
            fill(transports, full, MAX_BUFFERED);
            Lane other = full == COLLECTIVE ? Lane.MESSAGE : COLLECTIVE;
            List<Offer> offers = new ArrayList<>();
            offers.add(Offer.plain(0, 1, other, 300_000));
            offers.add(Offer.plain(1, 0, full, 300_000));
            if (bare.size() > 2) {
              offers.add(Offer.plain(0, 2, full, 300_000));
              offers.add(Offer.plain(2, 1, full, 300_000));
            }
            Traffic traffic = new Traffic(bare, transports, offers);
            // The full lane may never report that it is flushed, so wait only for arrival.
            traffic.until(
                () -> {
                  traffic.stepAll();
                  return IntStream.range(0, bare.size()).allMatch(traffic::receive);
                });
          });
    }
  }

  private static void allRanksAtOnce(RuleRunner runner) {
    SlowSourceCheck.check(runner);
    SlowSinkCheck.check(runner);
    int ranks = runner.ranks(2, runner.profile().pick(3, 6));
    runner.forAll(
        Offer.lists(ranks, runner.profile().pick(18, 20)).list().ofSize(4),
        runner.profile().pick(10, 200),
        lists -> {
          BareBackend bare = runner.openRanks().bareBackend(ranks);
          List<Offer> offers = lists.stream().flatMap(List::stream).toList();
          Traffic traffic = new Traffic(bare, bare.transports(), offers, TrafficOption.values());
          bare.threads().each(traffic::deliverAs);
          bare.threads().each(rank -> bare.allocations(rank).close());
        });
  }

  private static void groupsAreSeparate(RuleRunner runner) {
    List<RankTransport> first = runner.openRanks().bareBackend(runner.ranks(2, 3)).transports();
    withNewGroup(
        runner,
        3,
        (bare, second) -> {
          for (RankTransport transport : second) {
            assertEquals(second.getFirst().isMemory(), transport.isMemory(), "isMemory");
          }
          Traffic one =
              new Traffic(
                  bare, first, Collections.nCopies(50, Offer.plain(0, 1, COLLECTIVE, 5000)));
          Traffic two =
              new Traffic(
                  bare, second, Collections.nCopies(50, Offer.plain(0, 1, COLLECTIVE, 4000)));
          one.send(0);
          two.deliver();
          one.deliver();
        });
  }

  /** Offers 4 GiB from a sparse file, but transfers and checks only the first MiB. */
  private static void hugeOffsetsAndLengths(RuleRunner runner) {
    long offset = (1L << 32) + 8;
    long bytes = (1L << 32) + 16;
    long checked = 1 << 20;
    try (TempDirectory scratch = TempDirectory.create();
        FileChannel file =
            FileChannel.open(scratch.path().resolve("sparse"), CREATE_NEW, SPARSE, READ, WRITE)) {
      MemorySegment mapping =
          file.map(FileChannel.MapMode.READ_WRITE, 0, offset + bytes, Arena.ofAuto());
      for (long at = 0; at < checked; at += Long.BYTES) {
        mapping.set(JAVA_LONG_UNALIGNED, offset + at, ~at);
      }
      HostMemory source = HostMemory.of(mapping);
      long[] sent = {0};
      long[] received = {0};
      FragmentSink sink =
          (_, memory, start, length) -> {
            long wanted = Math.min(length, checked - received[0]);
            MemorySegment expected = mapping.asSlice(offset + received[0], wanted);
            assertEquals(
                -1,
                memory.segment().asSlice(start, wanted).mismatch(expected),
                "the first wrong byte");
            received[0] += wanted;
            return wanted;
          };
      withNewGroup(
          runner,
          2,
          (bare, transports) ->
              Polling.until(
                  bare.waitLimit(),
                  () -> {
                    long rest = bytes - sent[0];
                    long taken =
                        transports.get(0).trySend(COLLECTIVE, 1, 7, source, offset + sent[0], rest);
                    assertTrue(
                        taken >= 0 && taken < MAX_BUFFERED, "trySend took " + taken + " bytes");
                    sent[0] += taken;
                    transports.get(0).flush(COLLECTIVE);
                    transports.get(1).tryReceive(COLLECTIVE, 0, sink);
                    return received[0] == checked;
                  },
                  () -> "only " + received[0] + " bytes of a 4 GiB offer have arrived"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
