package io.ccl.stress.chaos;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command behind scripts/chaos. */
@Command(
    name = "scripts/chaos",
    description =
        "Injects faults into jobs of real processes. Exits with 1 if ccl breaks a promise.",
    showDefaultValues = true,
    sortOptions = false,
    subcommands = {Soak.class, Churn.class})
public final class Chaos implements Callable<Integer> {
  private static final int FIRST_PORT = 20_000;
  private static final int PORTS = 10_000;

  @Option(names = "--faults", description = "How many trials to run.")
  int trials = 60;

  @Option(names = "--seconds", description = "Starts no further trial after this long.")
  int seconds = Integer.MAX_VALUE;

  @Option(names = "--seed", description = "Fixes each trial but for its timing.")
  long seed = 1;

  @Option(names = "--first", description = "The number of the first trial, to repeat or resume.")
  int first;

  @Option(names = "--backends", split = ",", description = "Some of: ${COMPLETION-CANDIDATES}.")
  List<BackendSetup> setups = List.of(BackendSetup.values());

  @Option(names = "--kinds", split = ",", description = "Some of: ${COMPLETION-CANDIDATES}.")
  List<Fault> faults = List.of(Fault.values());

  @Option(names = "--jvm-flags", split = ",", description = "For the ranks.")
  List<String> jvmFlags = List.of("-XX:TieredStopAtLevel=1", "-Xmx256m");

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Shows this.")
  boolean help;

  private final Map<BackendSetup, Integer> bySetup = new TreeMap<>();
  private final Map<Fault, Integer> byFault = new TreeMap<>();
  private final List<Duration> detectionTimes = new ArrayList<>();
  private int findings;

  private record Pairing(BackendSetup setup, Fault fault) {}

  public static void main(String[] args) {
    System.exit(new CommandLine(new Chaos()).execute(args));
  }

  @Override
  public Integer call() {
    List<Pairing> pairings = pairings();
    if (pairings.isEmpty() || trials < 1 || seconds < 1 || first < 0) {
      System.err.println("chaos: that leaves no trial; loss, outage and partition need a network");
      return 2;
    }
    Hosts hosts = new Hosts();
    Leftovers.clear();
    long start = System.nanoTime();
    int done = 0;
    try (WorkerPool pool = new WorkerPool(jvmFlags)) {
      while (done < trials && System.nanoTime() - start < Duration.ofSeconds(seconds).toNanos()) {
        int number = first + done++;
        run(number, pairings.get(number % pairings.size()), hosts, pool);
      }
    }
    System.out.printf("%d faults, %d findings%n%s%n%s%n", done, findings, bySetup, byFault);
    if (!detectionTimes.isEmpty()) {
      Collections.sort(detectionTimes);
      System.out.printf(
          "after a kill the last survivor threw within %d ms (median) and %d ms (worst)%n",
          detectionTimes.get(detectionTimes.size() / 2).toMillis(),
          detectionTimes.getLast().toMillis());
    }
    return findings == 0 ? 0 : 1;
  }

  /** Returns each fault on each backend once, shuffled, so that a run covers them evenly. */
  private List<Pairing> pairings() {
    List<Pairing> pairings = new ArrayList<>();
    for (BackendSetup setup : setups) {
      for (Fault fault : faults) {
        if (setup.suits(fault)) {
          pairings.add(new Pairing(setup, fault));
        }
      }
    }
    Collections.shuffle(pairings, new Random(seed));
    return pairings;
  }

  private void run(int number, Pairing pairing, Hosts hosts, WorkerPool pool) {
    Random random = new Random(new SplittableRandom(seed * 1_000_003 + number).nextLong());
    Trial trial = new Trial(pairing.setup, pairing.fault, random, hosts, pool);
    bySetup.merge(pairing.setup, 1, Integer::sum);
    byFault.merge(pairing.fault, 1, Integer::sum);
    long start = System.nanoTime();
    try {
      trial.run(FIRST_PORT + number % PORTS);
      System.out.printf(
          "ok %d: %s (%d ms)%n", number, trial, (System.nanoTime() - start) / 1_000_000);
      if (pairing.fault == Fault.KILL) {
        detectionTimes.add(trial.slowestDetection());
      }
    } catch (Finding finding) {
      findings++;
      System.out.printf("FINDING %d: %s: %s%n", number, trial, finding.getMessage());
      Worker.printTranscripts(trial.workers());
      pool.close();
      hosts.heal();
      Leftovers.clear();
    }
  }
}
