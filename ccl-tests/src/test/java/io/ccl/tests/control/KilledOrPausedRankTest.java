package io.ccl.tests.control;

import static io.ccl.tests.control.MixedJob.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real processes are killed and paused, and the others must name them and carry on. */
class KilledOrPausedRankTest {
  private static final String FOREVER = Integer.toString(Integer.MAX_VALUE);

  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({"4, 0, rounds", "4, 2, rounds", "3, 0, idle", "2, 1, idle", "2, 0, rounds"})
  void survivorsNameTheVictimAndShrink(int size, int victim, String activity) throws Exception {
    try (MixedJob job = new MixedJob(directory, size)) {
      Process process = job.start(victim, activity, FOREVER, "0");
      CountDownLatch joined = new CountDownLatch(size - 1);
      List<Future<PeerFailedException>> survivors = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        if (rank != victim) {
          survivors.add(
              job.run(
                  rank,
                  world -> {
                    joined.countDown();
                    PeerFailedException failure = workUntilFailure(world);
                    assertShrinksTo(
                        size - 1, world.rank() - (world.rank() > victim ? 1 : 0), world);
                    return failure;
                  }));
        }
      }
      joined.await();
      process.destroyForcibly();
      for (Future<PeerFailedException> survivor : survivors) {
        assertEquals(victim, survivor.get().rank());
        assertSays("pid " + process.pid() + ") died", survivor.get());
      }
    }
  }

  @Test
  void aRankThatHaltsBecauseOfAFailureIsNotBlamed() throws Exception {
    try (MixedJob job = new MixedJob(directory, 3).set("backend", "tcp")) {
      job.start(0, "halt-on-failure");
      Process victim = job.start(2, "idle");
      CountDownLatch joined = new CountDownLatch(1);
      Future<PeerFailedException> survivor =
          job.run(
              1,
              world -> {
                joined.countDown();
                return assertThrows(PeerFailedException.class, world::barrier);
              });
      joined.await();
      job.awaitOutput(0, "joined");
      victim.destroyForcibly();
      assertEquals(2, survivor.get().rank());
    }
  }

  @Test
  void aRankThatPassesOnAFailureIsNotBlamedWhileRankZeroIsPaused() throws Exception {
    try (MixedJob job = new MixedJob(directory, 4).set("backend", "tcp")) {
      job.start(0, "idle");
      Process victim = job.start(3, "idle");
      CountDownLatch joined = new CountDownLatch(2);
      CountDownLatch failed = new CountDownLatch(2);
      List<Future<PeerFailedException>> chain = new ArrayList<>();
      for (int rank = 1; rank < 3; rank++) {
        chain.add(
            job.run(
                rank,
                world -> {
                  joined.countDown();
                  try {
                    return assertThrows(
                        PeerFailedException.class,
                        () -> world.receive(DeviceBuffer.wrap(new int[1]), world.rank() + 1, 0));
                  } finally {
                    failed.countDown();
                  }
                }));
      }
      joined.await();
      job.awaitOutput(0, "joined");
      job.signal(0, "STOP");
      victim.destroyForcibly();
      failed.await();
      job.signal(0, "CONT");
      for (Future<PeerFailedException> link : chain) {
        assertEquals(3, link.get().rank());
      }
    }
  }

  @Test
  void aPausedNextCoordinatorStillLearnsOfALaterRanksOrderlyClose() throws Exception {
    try (MixedJob job = new MixedJob(directory, 4)) {
      job.start(1, "idle");
      CountDownLatch paused = new CountDownLatch(1);
      Future<Object> first = closeAfter(job, 0, () -> paused.await(60, TimeUnit.SECONDS));
      Future<Object> second = closeAfter(job, 2, first::get);
      try (Communicator last = job.join(3)) {
        ProcessRank.checkSum(last);
        job.awaitOutput(1, "joined");
        job.signal(1, "STOP");
        paused.countDown();
        first.get();
        // Longer than a closing rank waits for a peer that does not answer.
        Thread.sleep(9_000);
        job.signal(1, "CONT");
        second.get();
        assertSays(
            "closed its communicator while rank 3 was waiting",
            assertThrows(
                PeerFailedException.class,
                () -> last.receive(DeviceBuffer.wrap(new int[1]), 2, 0)));
      }
    }
  }

  private static Future<Object> closeAfter(MixedJob job, int rank, Callable<Object> event) {
    return MixedJob.fork(
        () -> {
          try (Communicator world = job.join(rank)) {
            ProcessRank.checkSum(world);
            return event.call();
          }
        });
  }

  @Test
  void aShrinkCompletesWhenItsLeaderDies() throws Exception {
    try (MixedJob job = new MixedJob(directory, 4)) {
      Process leader = job.start(0, "shrink");
      CountDownLatch failed = new CountDownLatch(3);
      List<Future<Object>> survivors = new ArrayList<>();
      for (int rank = 1; rank < 4; rank++) {
        survivors.add(MixedJob.fork(joinAndShrink(job, rank, failed, rank == 3 ? leader : null)));
      }
      failed.await();
      leader.destroyForcibly();
      for (Future<Object> survivor : survivors) {
        survivor.get();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aDeathWhileJoiningIsNamed(int victim) throws Exception {
    // The warning about rank 2, which never comes, shows that ranks 0 and 1 have met.
    CountDownLatch admitted = new CountDownLatch(1);
    Logger logger = Logger.getLogger("io.ccl");
    logger.setFilter(
        record -> {
          if (record.getMessage().endsWith(victim == 0 ? "which has answered" : " for rank 2")) {
            admitted.countDown();
          }
          return false;
        });
    try (MixedJob job = new MixedJob(directory, 3)) {
      Process process = job.start(victim, "idle");
      job.set("stall.warning", "100ms");
      Future<PeerFailedException> survivor =
          MixedJob.fork(() -> assertThrows(PeerFailedException.class, () -> job.join(1 - victim)));
      assertTrue(admitted.await(60, TimeUnit.SECONDS));
      process.destroyForcibly();
      assertEquals(victim, survivor.get().rank());
      assertSays("pid " + process.pid() + ") died while the job was forming", survivor.get());
    } finally {
      logger.setFilter(null);
    }
  }

  @Test
  void aProcessThatExitsWithoutClosingIsNotReportedDead() throws Exception {
    try (MixedJob job = new MixedJob(directory, 2)) {
      job.start(0, "exit");
      assertSays(
          "after call 1, allReduce(2 int64, SUM), but rank 1 went on to call 2, barrier",
          job.run(1, world -> assertThrows(PeerFailedException.class, world::barrier)).get());
    }
  }

  @Test
  void aCallThatComesTooLateIsToldThatTheJvmIsShuttingDown() throws Exception {
    try (MixedJob job = new MixedJob(directory, 2)) {
      Process process = job.start(0, "call-from-hook");
      job.run(1, Communicator::rank).get();
      process.waitFor();
      assertTrue(job.output(0).contains("closed, because the JVM is shutting down"), job.output(0));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aPauseShorterThanTheHeartbeatTimeoutIsSurvived(int paused) throws Exception {
    try (MixedJob job = new MixedJob(directory, 2)) {
      Process process = job.start(paused, "rounds", "20", "10");
      Future<Object> other =
          job.run(
              1 - paused,
              world -> {
                for (int round = 0; round < 20; round++) {
                  ProcessRank.checkSum(world);
                }
                return null;
              });
      job.awaitOutput(paused, "joined");
      job.signal(paused, "STOP");
      Thread.sleep(1000);
      job.signal(paused, "CONT");
      other.get();
      assertEquals(0, process.waitFor());
    }
  }

  @Test
  void aSilentRankIsExcludedAndCannotFormAWorldOfItsOwn() throws Exception {
    try (MixedJob job = new MixedJob(directory, 3).set("heartbeat.timeout", "2s")) {
      Process paused = job.start(0, "shrink-on-failure");
      List<Future<Object>> survivors = new ArrayList<>();
      for (int rank = 1; rank < 3; rank++) {
        survivors.add(
            job.run(
                rank,
                world -> {
                  assertSays("has been silent for 2 s", workUntilFailure(world));
                  assertShrinksTo(2, world.rank() - 1, world);
                  return null;
                }));
      }
      job.awaitOutput(0, "joined");
      job.signal(0, "STOP");
      for (Future<Object> survivor : survivors) {
        survivor.get();
      }
      job.signal(0, "CONT");
      assertEquals(1, paused.waitFor());
      job.awaitOutput(0, "cannot shrink to rank 0: that is no majority");
    }
  }

  @Test
  void aMajorityShrinksAfterAPausedLeaderTimesOut() throws Exception {
    try (MixedJob job = new MixedJob(directory, 3).set("heartbeat.timeout", "7s")) {
      job.start(0, "idle");
      job.awaitOutput(0, "starting");
      job.set("timeout", "3s");
      List<Future<Object>> survivors = new ArrayList<>();
      CountDownLatch paused = new CountDownLatch(1);
      for (int rank = 1; rank < 3; rank++) {
        survivors.add(shrinkAfter(paused, job, rank, 2, rank - 1));
      }
      job.awaitOutput(0, "joined");
      job.signal(0, "STOP");
      paused.countDown();
      for (Future<Object> survivor : survivors) {
        survivor.get();
      }
    }
  }

  @Test
  void aRankLeftOutOfAShrinkFormsNoWorldOnceTheOthersHaveEnded() throws Exception {
    try (MixedJob job = new MixedJob(directory, 4).set("timeout", "4s")) {
      Process leader = job.start(0, "idle");
      Process paused = job.start(3, "shrink-on-failure");
      job.awaitOutput(0, "starting");
      job.awaitOutput(3, "starting");
      List<Future<Object>> survivors = new ArrayList<>();
      CountDownLatch killed = new CountDownLatch(1);
      for (int rank = 1; rank < 3; rank++) {
        survivors.add(shrinkAfter(killed, job, rank, 2, rank - 1));
      }
      job.awaitOutput(0, "joined");
      job.awaitOutput(3, "joined");
      job.signal(3, "STOP");
      leader.destroyForcibly().waitFor();
      killed.countDown();
      for (Future<Object> survivor : survivors) {
        survivor.get();
      }
      job.signal(3, "CONT");
      assertEquals(1, paused.waitFor());
      job.awaitOutput(3, "that is no majority");
    }
  }

  private static Future<Object> shrinkAfter(
      CountDownLatch faultInjected, MixedJob job, int rank, int newSize, int newRank) {
    return MixedJob.fork(
        () -> {
          try (Communicator world = job.join(rank)) {
            ProcessRank.checkSum(world);
            faultInjected.await();
            assertShrinksTo(newSize, newRank, world);
            return null;
          }
        });
  }

  @Test
  void aTimeoutNamesAPausedRankAndLeavesTraces() throws Exception {
    Path traces = directory.resolve("traces");
    try (MixedJob job = new MixedJob(directory, 2).set("trace.dir", traces.toString())) {
      Process paused = job.start(1, "idle");
      job.awaitOutput(1, "starting");
      job.set("timeout", "4s");
      Future<CclException> waiter =
          job.run(0, world -> assertThrows(CclException.class, world::barrier));
      job.awaitOutput(1, "joined");
      job.signal(1, "STOP");
      CclTimeoutException e = assertInstanceOf(CclTimeoutException.class, waiter.get());
      assertEquals(List.of(1), e.missingRanks());
      assertSays("pid " + paused.pid() + ") does not answer", e);
      try (Stream<Path> files = Files.list(traces)) {
        String trace = Files.readString(files.findFirst().orElseThrow());
        assertTrue(trace.contains("\"failure\":{\"type\":\"CclTimeoutException\""), trace);
      }
    }
  }

  /**
   * The rank that is given the leader's process calls shrink only after that has died, so the
   * leader dies before it can decide.
   */
  private static Callable<Object> joinAndShrink(
      MixedJob job, int rank, CountDownLatch failed, Process leader) {
    return () -> {
      try (Communicator world = job.join(rank)) {
        workUntilFailure(world);
        failed.countDown();
        if (leader != null) {
          leader.waitFor();
        }
        assertShrinksTo(3, rank - 1, world);
        return null;
      }
    };
  }

  private static PeerFailedException workUntilFailure(Communicator world) {
    return assertThrows(
        PeerFailedException.class,
        () -> {
          while (true) {
            ProcessRank.checkSum(world);
          }
        });
  }

  private static void assertShrinksTo(int size, int rank, Communicator world) {
    try (Communicator rest = world.shrink()) {
      assertEquals(List.of(rank, size), List.of(rest.rank(), rest.size()));
      ProcessRank.checkSum(rest);
    }
  }
}
