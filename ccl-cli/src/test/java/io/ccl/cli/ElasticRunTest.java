package io.ccl.cli;

import static io.ccl.cli.Cli.assertHas;
import static io.ccl.cli.Cli.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ccl.cli.Cli.Outcome;
import io.ccl.cli.Cli.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code ccl run --elastic} and {@code --join}, and {@code ccl status}, with real processes. */
@Tag("slow")
class ElasticRunTest {
  @TempDir Path home;
  private Cli cli;

  @BeforeEach
  void makeCli() throws IOException {
    cli = new Cli(home).watchingSharedMemory().with("CCL_JOB_NAME", "nightly");
  }

  @Test
  void aJobOutlivesItsFirstRanksGrowsLetsOneLeaveAndTellsItsStatus() throws Exception {
    try (Running job = start(2, "-np", 2, "--elastic", "--min-ranks", 2, "--max-ranks", 3)) {
      List<Long> first = nextWorld(job, List.of(), 2);
      process(first.getFirst()).destroyForcibly();
      List<Long> mended = nextWorld(job, first, 2);
      assertEquals(first.getLast(), mended.getFirst());
      try (Running more = start(2, "--join")) {
        List<Long> grown = nextWorld(job, mended, 3);
        assertEquals(mended, grown.subList(0, 2));
        assertStatusNamesTheStraggler(grown);
        process(grown.getLast()).destroy();
        assertHas(more.await().expect(0).err(), "has left the job");
        assertEquals(mended, nextWorld(job, grown, 2));
      }
      Files.createFile(home.resolve("stop"));
      Outcome outcome = job.await().expect(0);
      assertEquals(
          2,
          outcome.out().lines().filter(line -> line.endsWith("finished, right")).count(),
          outcome::toString);
      assertEquals(
          1,
          outcome.out().lines().filter(line -> line.endsWith("lost a rank")).count(),
          outcome::toString);
      assertHas(outcome.err(), "signal 9); starting a replacement (1 of 100)");
    }
    assertEquals(List.of(), cli.leftovers());
  }

  private void assertStatusNamesTheStraggler(List<Long> pids) throws Exception {
    Files.createFile(home.resolve("stall"));
    assertHas(
        cli.run("status").expect(0).out(),
        "job nightly: 3 ranks",
        "rank 2 in call ",
        "pendingChanges()",
        "Straggler: rank 2.");
    new ProcessBuilder("kill", "-STOP", pids.getLast().toString()).start().waitFor();
    JsonNode status = new ObjectMapper().readTree(cli.run("status", "--json").expect(0).out());
    new ProcessBuilder("kill", "-CONT", pids.getLast().toString()).start().waitFor();
    assertEquals(List.of("waiting", "waiting", "silent"), status.findValuesAsText("state"));
    assertEquals(pids.toString(), status.findValuesAsText("pid").toString());
    assertEquals("[2]", status.get("stragglers").toString());
    String address = status.findValuesAsText("address").getFirst();
    Outcome stranger =
        new Cli(home).with("CCL_TOKEN", "wrong").run("status", "--rendezvous", address);
    assertHas(stranger.expect(1).err(), "another token");
    Files.delete(home.resolve("stall"));
  }

  @Test
  void theJobStopsOnceTheLimitIsUsedUp() throws Exception {
    try (Running job = start(2, "-np", 2, "--elastic", "--max-replacements", 0)) {
      List<Long> world = nextWorld(job, List.of(), 2);
      process(world.getLast()).destroyForcibly();
      assertHas(job.await().expect(137).err(), "--max-replacements 0 is used up, so the job stops");
      assertFalse(ProcessHandle.of(world.getFirst()).isPresent());
    }
  }

  @Test
  void theJobEndsIfNoRankIsLeftToHandOnItsState() throws Exception {
    try (Running job = start(1, "--elastic")) {
      process(nextWorld(job, List.of(), 1).getFirst()).destroyForcibly();
      assertHas(job.await().expect(137).err(), "no rank of the job is left");
    }
  }

  @Test
  void aRankThatFailsAsTheOthersFinishFailsTheLauncherAndASpareEndsWithTheJob() throws Exception {
    Files.createFile(home.resolve("crash"));
    try (Running job = start(2, "-np", 2, "--elastic", "--max-ranks", 2)) {
      nextWorld(job, List.of(), 2);
      try (Running spare = start(2, "--join")) {
        eventually("a spare", () -> cli.run("status").out().contains("1 waiting to join"));
        // The spare's launcher asks once a second whether the job runs.
        Thread.sleep(2000);
        Files.createFile(home.resolve("stop"));
        assertHas(
            job.await().expect(1).err(), "cannot save", "a rank failed as the others finished");
        assertHas(spare.await().expect(0).err(), "the job has ended without admitting");
      }
    }
  }

  @Test
  void ranksWhoseLastStepFailsAfterAnotherHasFinishedGetNewcomers() throws Exception {
    Files.createFile(home.resolve("uneven"));
    try (Running job = start(3, "-np", 3, "--elastic")) {
      nextWorld(job, List.of(), 3);
      Files.createFile(home.resolve("stop"));
      Outcome outcome = job.await().expect(0);
      assertHas(outcome.err(), "some ranks still have a step to do");
      assertHas(outcome.out(), "[2] finished, right");
    }
  }

  @Test
  void sigtermEndsARankThatWaitsForNewcomers() throws Exception {
    cli = cli.with("CCL_LEAVE_TIMEOUT", "10m");
    try (Running job = start(2, "-np", 2, "--elastic", "--min-ranks", 1, "--max-replacements", 0)) {
      List<Long> world = nextWorld(job, List.of(), 2);
      process(world.getLast()).destroyForcibly();
      eventually("a wait", () -> cli.run("status").out().contains("until there are 2 ranks"));
      process(world.getFirst()).destroy();
      assertHas(job.await().err(), "has left the job");
    }
  }

  @Test
  void flagsThatMakeNoSenseAreRefused() {
    Cli.here("run", "--max-ranks", 4, "A").expectRefusal("need --elastic");
    Cli.here("run", "-np", 2, "--elastic", "--min-ranks", 3, "A")
        .expectRefusal("from 1 to the job's 2");
    Cli.here("run", "-np", 2, "--elastic", "--max-ranks", 1, "A").expectRefusal("--max-ranks is 1");
    Cli.here("run", "--join", "--rendezvous", "localhost:1", "A").expectRefusal("CCL_TOKEN");
    Cli.here("status", "--rendezvous", "localhost:1").expectRefusal("CCL_TOKEN");
    Cli.here("status", "--pid", 1).expectRefusal("no ccl run of yours with pid 1");
  }

  private Running start(int minSize, Object... flags) throws IOException {
    List<Object> command =
        new ArrayList<>(List.of("run", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"));
    command.addAll(List.of(flags));
    command.addAll(
        List.of(
            "-cp",
            Path.of("target/test-classes").toAbsolutePath(),
            ElasticRank.class.getName(),
            minSize));
    return cli.start(command.toArray());
  }

  /** Waits for a world of this size that is not the given one, and returns its process ids. */
  private static List<Long> nextWorld(Running job, List<Long> old, int size) throws Exception {
    eventually(
        "a new world of " + size,
        () -> latestWorld(job).size() == size && !latestWorld(job).equals(old));
    return latestWorld(job);
  }

  private static List<Long> latestWorld(Running job) throws IOException {
    String line =
        Files.readString(job.out())
            .lines()
            .filter(it -> it.contains("world ["))
            .reduce("world", (_, last) -> last);
    return Pattern.compile("[0-9]+")
        .matcher(line.substring(line.indexOf("world")))
        .results()
        .map(MatchResult::group)
        .map(Long::valueOf)
        .toList();
  }

  private static ProcessHandle process(long pid) {
    return ProcessHandle.of(pid).orElseThrow();
  }
}
