package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.ControlRanks.allReduce;
import static io.ccl.runtime.membership.ControlRanks.assertSays;
import static io.ccl.runtime.membership.ControlRanks.begin;
import static io.ccl.runtime.membership.ControlRanks.call;
import static io.ccl.runtime.membership.ControlRanks.each;
import static io.ccl.runtime.membership.ControlRanks.failure;
import static io.ccl.runtime.membership.ControlRanks.stall;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.membership.ControlRanks.Mode;
import io.ccl.runtime.trace.CallSignature;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** What a rank is told when its wait cannot end. */
class DiagnosisTest {
  @OnThreadsAndSockets
  void ranksThatAllWaitLearnWhatEachPassed(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 4)) {
      for (int rank = 0; rank < 4; rank++) {
        for (int number = 1; number <= 40; number++) {
          call(ranks.world(rank), allReduce(number));
        }
        begin(ranks.world(rank), allReduce(rank == 0 ? 1000 : 998));
      }
      for (CclException e : each(4, rank -> stall(ranks.world(rank), (rank + 1) % 4))) {
        assertInstanceOf(MismatchException.class, e);
        assertEquals(
            "call 41, allReduce: count is 1000 on rank 0 but 998 on ranks 1-3", e.getMessage());
      }
    }
  }

  @OnThreadsAndSockets
  void theFirstCallThatDiffersIsFoundFarBack(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      for (int rank = 0; rank < 3; rank++) {
        for (int number = 1; number <= 3000; number++) {
          int root = number == 2500 ? rank : 0;
          call(ranks.world(rank), new CallSignature("broadcast", "INT8", "", 4, root, ""));
        }
      }
      begin(ranks.world(2), allReduce(1));
      assertEquals(
          "call 2500, broadcast: root is 0 on rank 0 but 1 on rank 1, 2 on rank 2",
          ranks.world(2).wrongStamp(1).getMessage());
    }
  }

  @Test
  void aVerdictDoesNotWaitLongForARankThatIsBehind() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 3)) {
      begin(ranks.world(1), allReduce(4));
      begin(ranks.world(2), new CallSignature("barrier", "", "", -1, -1, ""));
      assertEquals(
          "call 1: operation is allReduce(4 FLOAT32, SUM) on rank 1 but barrier() on rank 2"
              + " (not yet called by rank 0)",
          stall(ranks.world(1), 2).getMessage());
    }
  }

  @OnThreadsAndSockets
  void ranksThatOnlySentLearnAtClose(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 2)) {
      call(ranks.world(0), new CallSignature("reduce", "INT32", "MAX", 4, 1, ""));
      call(ranks.world(1), new CallSignature("reduce", "FLOAT32", "MIN", 4, 1, ""));
      ranks.world(1).confirmCalls(() -> {});
      assertEquals(
          "call 1, reduce: type is INT32 on rank 0 but FLOAT32 on rank 1;"
              + " operator is MAX on rank 0 but MIN on rank 1",
          ranks.world(1).failure().getMessage());
    }
  }

  @OnThreadsAndSockets
  void confirmationWaitsForTheLastRank(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      call(ranks.world(0), allReduce(1));
      call(ranks.world(1), allReduce(1));
      ranks.finish(0);
      Future<Long> confirmed =
          ControlRanks.fork(
              () -> {
                ranks.world(1).confirmCalls(() -> {});
                return ranks.world(2).calls().latest();
              });
      Thread.sleep(150);
      call(ranks.world(2), allReduce(1));
      assertEquals(1, ControlRanks.result(confirmed));
      assertNull(ranks.world(1).failure());
    }
  }

  @OnThreadsAndSockets
  void aRankThatClosedOneCallEarlyIsNamed(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      ControlRanks.upTo(3).forEach(rank -> call(ranks.world(rank), allReduce(1)));
      ranks.finish(0);
      begin(ranks.world(2), allReduce(2));
      CclException e = stall(ranks.world(2), 1);
      assertEquals(0, assertInstanceOf(PeerFailedException.class, e).rank());
      assertSays(
          "closed its communicator after call 1, allReduce(1 FLOAT32, SUM), but rank 2 went on to"
              + " call 2, allReduce(2 FLOAT32, SUM)",
          e);
      assertEquals(e.getMessage(), failure(ranks.world(1)).getMessage());
    }
  }

  @OnThreadsAndSockets
  void aRankThatSkippedACallAndClosedIsAMismatch(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 2)) {
      call(ranks.world(0), allReduce(2));
      ranks.finish(0);
      call(ranks.world(1), allReduce(1));
      begin(ranks.world(1), allReduce(2));
      assertSays("call 1, allReduce: count is 2 on rank 0 but 1", stall(ranks.world(1), 0));
    }
  }

  @OnThreadsAndSockets
  void aDepartureFailsOnlyWaitsThatCannotEnd(Mode mode) throws Exception {
    long aWhile = TimeUnit.SECONDS.toNanos(20);
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      Membership waiter = ranks.world(0);
      call(ranks.world(1), allReduce(1));
      ranks.finish(1);
      begin(waiter, allReduce(1));
      ControlRanks.await(() -> waiter.hasLeft(1));
      for (int round = 0; round < 7; round++) {
        waiter.stalled(new Stall(true, "", List.of(1), false, aWhile));
        waiter.stalled(new Stall(false, "receive from any rank", List.of(1, 2), true, aWhile));
        Thread.sleep(100);
      }
      assertNull(waiter.failure());
      CclException e = stall(waiter, new Stall(false, "receive, tag 7", List.of(1), false, 0));
      assertEquals(1, assertInstanceOf(PeerFailedException.class, e).rank());
      assertSays("receive, tag 7", e);
    }
  }

  @Test
  void aTimeoutNamesTheLateRanksNotTheNeighbour() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 5, "timeout", "300ms")) {
      ControlRanks.upTo(4).forEach(rank -> call(ranks.world(rank), allReduce(1)));
      ControlRanks.upTo(2).forEach(rank -> begin(ranks.world(rank), allReduce(2)));
      CclException e = stall(ranks.world(1), 0);
      assertEquals(List.of(2, 3, 4), assertInstanceOf(CclTimeoutException.class, e).missingRanks());
      assertSays("call 2, allReduce: rank 1 waited 300 ms (CCL_TIMEOUT) for ranks 2-4", e);
      assertSays("each of ranks 2-3 last made call 1, allReduce(1 FLOAT32, SUM)", e);
      assertSays(") has made no call", e);
      assertInstanceOf(CclTimeoutException.class, failure(ranks.world(4)));
    }
  }
}
