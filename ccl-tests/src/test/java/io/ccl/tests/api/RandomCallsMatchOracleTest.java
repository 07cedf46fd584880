package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.tests.conformance.OpaqueBackend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs every {@link RandomTrial} on threads, on a simulated GPU, and on processes. */
class RandomCallsMatchOracleTest {
  private static final int SEEDS_IN_PROCESSES = 2;

  @Property(tries = 10, seed = "1", shrinking = ShrinkingMode.OFF)
  void allTrialsPassOnThreads(@ForAll @IntRange(min = 1, max = 6) int ranks, @ForAll long seed) {
    ThreadRanks.run(ranks, world -> runAll(world, seed, false));
  }

  @Property(tries = 4, seed = "2", shrinking = ShrinkingMode.OFF)
  void allTrialsPassOnAnOpaqueDevice(
      @ForAll @IntRange(min = 1, max = 4) int ranks,
      @ForAll long seed,
      @ForAll boolean reproducible) {
    CclOptions options =
        ThreadRanks.options().backend(new OpaqueBackend()).reproducible(reproducible).build();
    Ccl.run(ranks, options, world -> runAll(world, seed, reproducible));
  }

  @Property(tries = 25, seed = "3", shrinking = ShrinkingMode.OFF)
  void reproducibleModeIsTheLeftFold(
      @ForAll @IntRange(min = 3, max = 9) int ranks, @ForAll long seed) {
    Ccl.run(
        ranks,
        ThreadRanks.options().reproducible(true).build(),
        world -> RandomTrial.LEFT_FOLD.run(world, seed));
  }

  /** Each letter is one rank's host, so the second job uses both shared memory and TCP. */
  @ParameterizedTest
  @CsvSource({"aaa, false", "abab, true"})
  void allTrialsPassOnProcesses(String hosts, boolean reproducible, @TempDir Path folder)
      throws IOException, InterruptedException {
    Path rendezvous = Files.createDirectory(folder.resolve("rendezvous"));
    List<Process> processes = new ArrayList<>();
    try {
      for (int rank = 0; rank < hosts.length(); rank++) {
        processes.add(
            new ProcessBuilder(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "-XX:+UseSerialGC",
                    "--enable-native-access=ALL-UNNAMED",
                    "-Dccl.rank=" + rank,
                    "-Dccl.world.size=" + hosts.length(),
                    "-Dccl.rendezvous=" + rendezvous,
                    "-Dccl.host.id=" + hosts.charAt(rank),
                    "-Dccl.interface=127.0.0.1",
                    "-Dccl.network=tcp",
                    "-cp",
                    System.getProperty("java.class.path"),
                    TrialRank.class.getName(),
                    Boolean.toString(reproducible))
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve(rank + ".log").toFile())
                .start());
      }
      StringBuilder logs = new StringBuilder();
      for (int rank = 0; rank < hosts.length(); rank++) {
        assertTrue(processes.get(rank).waitFor(110, TimeUnit.SECONDS), "a rank hangs");
        logs.append(Files.readString(folder.resolve(rank + ".log")));
      }
      for (Process process : processes) {
        assertEquals(0, process.exitValue(), logs::toString);
      }
      assertEquals(
          hosts.length(),
          logs.toString()
              .lines()
              .filter(("passed with " + hosts.length() + " ranks")::equals)
              .count());
    } finally {
      processes.forEach(Process::destroyForcibly);
    }
  }

  static void runAll(Communicator world, long seed, boolean reproducible) {
    for (RandomTrial trial : RandomTrial.values()) {
      if (reproducible || trial != RandomTrial.LEFT_FOLD) {
        trial.run(world, seed + 1000L * trial.name().hashCode() + world.size());
      }
    }
  }

  /** One rank of {@link #allTrialsPassOnProcesses}. */
  static final class TrialRank {
    private TrialRank() {}

    public static void main(String[] args) {
      boolean reproducible = Boolean.parseBoolean(args[0]);
      CclOptions options =
          CclOptions.builder().timeout(ThreadRanks.DEADLINE).reproducible(reproducible).build();
      try (Communicator world = Ccl.join(options)) {
        for (int seed = 0; seed < SEEDS_IN_PROCESSES; seed++) {
          runAll(world, seed, reproducible);
        }
        System.out.println("passed with " + world.size() + " ranks");
      }
    }
  }
}
