package io.ccl.testkit.transport;

import static io.ccl.spi.Lane.COLLECTIVE;
import static io.ccl.spi.Lane.MESSAGE;
import static io.ccl.testkit.transport.DeliveryRules.withNewGroup;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import io.ccl.testkit.harness.BackendUnderTest.Ability;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * The rules for flushing, draining and closing a transport, and for what it does once a peer has
 * closed.
 */
public final class FlushAndCloseRules {
  private static final Duration OBSERVATION_TIME = Duration.ofMillis(30);
  private static final FragmentSink DISCARDING = (_, _, _, bytes) -> bytes;
  private static final List<Offer> LAST_OFFERS =
      List.of(
          Offer.plain(0, 1, COLLECTIVE, 200_000),
          Offer.plain(0, 1, COLLECTIVE, 3),
          Offer.plain(0, 1, MESSAGE, 40));

  private FlushAndCloseRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "T13",
            "Flushed bytes arrive with no further call by the sender",
            FlushAndCloseRules::flushedBytesArrive),
        new Rule(
            "T14",
            "Drained bytes arrive after the sender has closed",
            FlushAndCloseRules::drainedBytesArrive),
        new Rule(
            "T15",
            "Close waits for no peer, is final, and may be repeated",
            FlushAndCloseRules::closeIsFinal),
        new Rule(
            "T16", "Close takes back what was lent", FlushAndCloseRules::closeRevokesLentMemory),
        new Rule(
            "T17", "A broken link is no exception", FlushAndCloseRules::brokenLinkThrowsNothing),
        new Rule(
            "T18",
            "Evidence of a broken link comes after its last byte",
            FlushAndCloseRules::evidenceFollowsLastByte));
  }

  private static void flushedBytesArrive(RuleRunner runner) {
    runner.forAll(
        Offer.lists(2, runner.profile().pick(18, 22)),
        runner.profile().pick(10, 100),
        offers -> {
          BareBackend bare = runner.openRanks().bareBackend(runner.ranks(2, 3));
          List<RankTransport> transports = bare.transports();
          List<Offer> oneWay =
              offers.stream().map(offer -> Offer.plain(0, 1, offer.lane(), offer.bytes())).toList();
          Traffic traffic = new Traffic(bare, transports, oneWay);
          bare.threads()
              .onOneThread(
                  () -> {
                    sendAll(
                        traffic,
                        () -> offers.size() % 2 == 0 ? traffic.flush(0) : traffic.flushEachPeer(0));
                    traffic.until(() -> traffic.receive(1));
                  });
        });
  }

  private static void drainedBytesArrive(RuleRunner runner) {
    for (int i = 0; i < runner.profile().pick(1, 20); i++) {
      runner
          .openRanks()
          .onNewBareBackend(
              runner.ranks(2, 2),
              bare -> {
                List<RankTransport> transports = bare.connect();
                Traffic traffic = new Traffic(bare, transports, LAST_OFFERS);
                bare.threads()
                    .onOneThread(
                        () -> {
                          sendAll(traffic, () -> traffic.flush(0) && transports.get(0).drain());
                          transports.get(0).close();
                          bare.backend(0).close();
                          traffic.until(() -> traffic.receive(1));
                        });
              });
    }
  }

  private static void closeIsFinal(RuleRunner runner) {
    withNewGroup(
        runner,
        2,
        (_, transports) -> {
          RankTransport transport = transports.get(0);
          DeliveryRules.fill(transports, COLLECTIVE, 1 << 24);
          transport.close();
          transport.close();
          HostMemory source = HostMemory.of(MemorySegment.ofArray(new byte[8]));
          assertThrows(
              IllegalStateException.class,
              () -> transport.trySend(MESSAGE, 1, 7, source, 0, 8),
              "trySend after close");
          assertThrows(
              IllegalStateException.class,
              () -> transport.tryReceive(MESSAGE, 1, DISCARDING),
              "tryReceive after close");
        });
  }

  private static void closeRevokesLentMemory(RuleRunner runner) {
    withNewGroup(
        runner,
        2,
        (bare, transports) -> {
          int bytes = 1 << 20;
          List<HostMemory> sources =
              List.of(
                  bare.allocations(0).host(bytes),
                  HostMemory.of(MemorySegment.ofArray(new byte[bytes])));
          for (Lane lane : Lane.values()) {
            new Traffic(bare, transports, List.of(Offer.plain(0, 1, lane, 8))).deliver();
          }
          transports.get(0).trySend(COLLECTIVE, 1, 7, sources.get(0), 0, bytes);
          transports.get(0).trySend(MESSAGE, 1, 7, sources.get(1), 0, bytes);
          transports.get(0).close();
          sources.forEach(source -> source.segment().fill((byte) 1));
          boolean[] late = {false};
          FragmentSink sink =
              (_, memory, offset, length) -> {
                late[0] = memory.segment().get(JAVA_BYTE, offset + length - 1) != 0;
                return length;
              };
          Polling.repeatFor(
              OBSERVATION_TIME,
              () -> {
                for (Lane lane : Lane.values()) {
                  boolean accepted = transports.get(1).tryReceive(lane, 0, sink) > 0;
                  assertFalse(
                      accepted && late[0], "rank 1 received what rank 0 wrote after it had closed");
                }
              });
        });
  }

  private static void brokenLinkThrowsNothing(RuleRunner runner) {
    withNewGroup(
        runner,
        3,
        (bare, transports) -> {
          List<Offer> both =
              List.of(Offer.plain(0, 1, COLLECTIVE, 8), Offer.plain(1, 0, COLLECTIVE, 8));
          new Traffic(bare, transports, both).deliver();
          transports.get(1).close();
          for (Lane lane : Lane.values()) {
            Traffic toClosedPeer =
                new Traffic(bare, transports, List.of(Offer.plain(0, 1, lane, 1 << 20)));
            Polling.repeatFor(
                OBSERVATION_TIME,
                () -> {
                  toClosedPeer.send(0);
                  toClosedPeer.flush(0);
                  assertEquals(
                      0,
                      transports.get(0).tryReceive(lane, 1, DISCARDING),
                      "tryReceive from a closed peer");
                });
          }
          if (bare.size() > 2) {
            Traffic healthy =
                new Traffic(bare, transports, List.of(Offer.plain(0, 2, COLLECTIVE, 100_000)));
            healthy.until(
                () -> {
                  healthy.send(0);
                  healthy.flush(0);
                  return healthy.receive(2);
                });
          }
        });
  }

  private static void evidenceFollowsLastByte(RuleRunner runner) {
    runner.require(Ability.LINK_EVIDENCE);
    withNewGroup(
        runner,
        2,
        (bare, transports) -> {
          RankTransport survivor = transports.get(1);
          Traffic traffic = new Traffic(bare, transports, LAST_OFFERS);
          sendAll(traffic, () -> traffic.flush(0) && transports.get(0).drain());
          assertEquals(Optional.empty(), survivor.evidence(0), "evidence against a healthy peer");
          transports.get(0).close();
          Polling.until(
              bare.waitLimit(),
              () -> {
                boolean broken = survivor.evidence(0).isPresent();
                long before = traffic.bytesReceived();
                boolean complete = traffic.receive(1);
                assertTrue(
                    !broken || (complete && traffic.bytesReceived() == before),
                    "there was evidence before the last byte had been handed over");
                return broken;
              },
              () -> "there is no evidence that rank 0 has closed");
        });
  }

  /**
   * Sends from rank 0 until all bytes are taken and {@code finished} holds. Rank 1 receives only
   * while rank 0 is not yet done.
   */
  private static void sendAll(Traffic traffic, BooleanSupplier finished) {
    traffic.until(
        () -> {
          if (traffic.send(0) && finished.getAsBoolean()) {
            return true;
          }
          traffic.flush(0);
          traffic.receive(1);
          return false;
        });
  }
}
