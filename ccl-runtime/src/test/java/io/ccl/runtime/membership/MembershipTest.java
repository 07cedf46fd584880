package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.ControlRanks.allReduce;
import static io.ccl.runtime.membership.ControlRanks.assertSays;
import static io.ccl.runtime.membership.ControlRanks.each;
import static io.ccl.runtime.membership.ControlRanks.failure;
import static io.ccl.runtime.membership.ControlRanks.upTo;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.membership.ControlRanks.Mode;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.Succession;
import io.ccl.spi.Group;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class MembershipTest {
  @OnThreadsAndSockets
  void gathersInTheOrderOfTheList(Mode mode) throws Exception {
    List<Integer> order = List.of(3, 0, 2);
    try (ControlRanks ranks = ControlRanks.start(mode, 4)) {
      each(
          3,
          index -> {
            int rank = order.get(index);
            for (int round = 0; round < 5; round++) {
              List<byte[]> parts = ranks.world(rank).allGather(order, part(rank, round * rank));
              for (int i = 0; i < 3; i++) {
                assertArrayEquals(part(order.get(i), round * order.get(i)), parts.get(i));
              }
            }
            return null;
          });
    }
  }

  @OnThreadsAndSockets
  void gathersMoreThanOneMessageHolds(Mode mode) throws Exception {
    int bytes = Group.MAX_GATHER_BYTES;
    try (ControlRanks ranks = ControlRanks.start(mode, 18)) {
      for (var parts : each(18, rank -> ranks.world(rank).allGather(upTo(18), part(rank, bytes)))) {
        upTo(18).forEach(rank -> assertArrayEquals(part(rank, bytes), parts.get(rank)));
      }
      assertThrows(
          IllegalArgumentException.class,
          () -> ranks.world(0).allGather(upTo(18), new byte[bytes + 1]));
    }
  }

  @Test
  void aGatherThatTimesOutNamesWhoIsMissing() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 4, "timeout", "1s")) {
      for (CclTimeoutException e :
          each(
              2,
              rank ->
                  assertThrows(
                      CclTimeoutException.class,
                      () -> ranks.world(rank).allGather(upTo(4), new byte[0])))) {
        assertEquals(List.of(2, 3), e.missingRanks());
      }
    }
  }

  @OnThreadsAndSockets
  void anInterruptEndsAGatherOnAllRanks(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      Thread.currentThread().interrupt();
      assertThrows(CclException.class, () -> ranks.world(1).allGather(upTo(3), new byte[0]));
      assertTrue(Thread.interrupted());
      assertSays("was interrupted", failure(ranks.world(2)));
    }
  }

  @OnThreadsAndSockets
  void secretsAreEqualWithinACommunicatorOnly(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 2);
        ControlRanks others = ControlRanks.start(mode, 2)) {
      byte[] secret = ranks.world(0).secret();
      byte[] ofChild = ranks.world(0).split(upTo(2)).secret();
      assertEquals(32, secret.length);
      assertArrayEquals(secret, ranks.world(1).secret());
      assertArrayEquals(ofChild, ranks.world(1).split(upTo(2)).secret());
      assertFalse(Arrays.equals(secret, ofChild));
      assertFalse(Arrays.equals(secret, others.world(0).secret()));
    }
  }

  @Test
  void threadsShareObjectsByCommunicatorAndKey() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 2)) {
      Object first = ranks.world(0).shared("a", Object.class, Object::new).orElseThrow();
      assertSame(first, ranks.world(1).shared("a", Object.class, Object::new).orElseThrow());
      assertNotSame(first, ranks.world(1).shared("b", Object.class, Object::new).orElseThrow());
      Membership child = ranks.world(1).split(List.of(1));
      assertNotSame(first, child.shared("a", Object.class, Object::new).orElseThrow());
    }
  }

  @Test
  void hostsOfThreadsCanBeFaked() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 3, "host.id", "b, a,b")) {
      assertEquals(List.of(0, 1, 0), upTo(3).stream().map(ranks.world(1)::host).toList());
      assertEquals(1, ranks.jobs.get(2).context().localRank());
      assertEquals(1, ranks.jobs.get(1).context().localSize());
    }
    assertSays(
        "CCL_HOST_ID",
        assertThrows(
            IllegalArgumentException.class,
            () -> ControlRanks.start(Mode.THREADS, 3, "host.id", "a,b")));
  }

  @OnThreadsAndSockets
  void theFirstFailureReachesAllAndStays(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 4)) {
      CclException cause = new CclException("disk full\nforged line");
      assertSame(cause, ranks.world(2).fail(cause));
      for (int rank : List.of(0, 1, 3)) {
        CclException first = failure(ranks.world(rank));
        assertEquals(2, assertInstanceOf(PeerFailedException.class, first).rank());
        assertSays("pid " + ProcessHandle.current().pid() + ") failed: disk full forged", first);
        assertSame(first, ranks.world(rank).fail(new CclException("later")));
      }
    }
  }

  @OnThreadsAndSockets
  void aFailureStaysInItsCommunicatorButAnAbortDoesNot(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 4)) {
      List<Membership> halves =
          each(4, rank -> ranks.world(rank).split(rank < 2 ? List.of(1, 0) : List.of(3, 2)));
      halves.get(0).fail(new CclException("only here"));
      assertSays("rank 1 (job rank 0,", failure(halves.get(1)));
      each(4, rank -> ranks.world(rank).allGather(upTo(4), new byte[0]));
      assertNull(halves.get(2).failure());

      ranks.jobs.get(3).abort("it threw");
      assertEquals(0, ((PeerFailedException) failure(halves.get(2))).rank());
      assertEquals(3, ((PeerFailedException) failure(ranks.world(1))).rank());
    }
  }

  @OnThreadsAndSockets
  void aMemberThatSplitsLateStillHearsOfAFailure(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 2)) {
      ranks.world(0).split(upTo(2)).fail(new CclException("early"));
      ranks.finish(0);
      assertSays("early", failure(ranks.world(1).split(upTo(2))));
    }
  }

  @OnThreadsAndSockets
  void theRestCarryOnAfterTheLowRanksHaveGone(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 5)) {
      ranks.finish(0);
      ranks.finish(1);
      ControlRanks.await(() -> ranks.world(4).hasLeft(0) && ranks.world(4).hasLeft(1));
      assertNull(ranks.world(4).failure());
      ranks.jobs.get(3).close();
      assertSays("rank 3 (", failure(ranks.world(4)));
      assertSays("without closing", failure(ranks.world(2)));
    }
  }

  @Test
  void aLeaveThatReachesTheNextCoordinatorEarlyIsPassedOn() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 4)) {
      MembershipView sender = ranks.world(2).view;
      try (var _ = ranks.jobs.get(2).lock.hold()) {
        sender.send(1, new ControlMessage.Leave(2, sender.report(0, ""), null, Succession.NONE));
      }
      ranks.finish(0);
      ControlRanks.await(() -> ranks.world(3).hasLeft(2));
      assertNull(ranks.world(3).failure());
    }
  }

  @OnThreadsAndSockets
  void noOrderOfLeavingLooksLikeAFailure(Mode mode) throws Exception {
    for (int seed = 0; seed < 10; seed++) {
      try (ControlRanks ranks = ControlRanks.start(mode, 5)) {
        int stayer = seed % 5;
        int[] delays = new Random(seed).ints(5, 0, 3).map(step -> step * 52).toArray();
        each(
            5,
            rank -> {
              if (rank != stayer) {
                Thread.sleep(delays[rank]);
                ranks.finish(rank);
              }
              return null;
            });
        Membership last = ranks.world(stayer);
        ControlRanks.await(
            () -> last.failure() != null || upTo(5).stream().filter(last::hasLeft).count() == 4);
        assertNull(last.failure(), "seed " + seed);
      }
    }
  }

  @OnThreadsAndSockets
  void leavingInTheMiddleOfACallIsAnAbort(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 2)) {
      ControlRanks.begin(ranks.world(1), allReduce(8));
      ranks.finish(1);
      assertSays("left in the middle of call 1, allReduce(8", failure(ranks.world(0)));
    }
  }

  @OnThreadsAndSockets
  void aBrokenLinkIsBlamedOnTheFirstCause(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      ranks.jobs.get(2).abort("the first cause");
      failure(ranks.world(1));
      ranks.jobs.get(1).close();
      assertSays("the first cause", ranks.world(0).linkBroken(1, "reset"));
    }
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      assertSays("out of reach of rank 1: reset", ranks.world(1).linkBroken(2, "reset"));
      assertEquals(2, ((PeerFailedException) failure(ranks.world(0))).rank());
    }
  }

  @Test
  void idleRanksOutliveTheHeartbeatTimeout() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.SOCKETS, 3, "heartbeat.timeout", "1500ms")) {
      Thread.sleep(2000);
      each(3, rank -> ranks.world(rank).allGather(upTo(3), new byte[0]));

      assertNull(ranks.world(0).failure());
    }
  }

  private static byte[] part(int rank, int length) {
    byte[] bytes = new byte[length];
    new Random(rank).nextBytes(bytes);
    return bytes;
  }
}
