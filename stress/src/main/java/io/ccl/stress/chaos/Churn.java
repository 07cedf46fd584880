package io.ccl.stress.chaos;

import static io.ccl.stress.rank.ChurnRank.RANKS;

import io.ccl.stress.rank.ChurnRank;
import io.ccl.stress.rank.Event.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Kills and replaces the ranks of one job, and compares its final bits with those of a run that had
 * no kill. One kill in five is followed by a second, during the recovery. After the first quarter
 * of the kills, one process is spared, so that growth can show in it.
 */
@Command(
    name = "churn",
    description = "Kills and replaces ranks. Exits with 1 if the result changes, or a rank grows.",
    showDefaultValues = true,
    sortOptions = false)
final class Churn implements Callable<Integer> {
  private static final int PORT = 20_000;

  /** With fewer kills, the spared process has not warmed up by its middle sample. */
  private static final int LEAST_KILLS_FOR_GROWTH = 100;

  @Option(names = "--kills", description = "How many processes to kill.")
  int kills = 200;

  @Option(
      names = "--pause",
      description = "The mean time between a recovery and the next kill, in ms.")
  int pause = 1500;

  @Option(names = "--hosts", description = "1 for shared memory, or up to 4 network namespaces.")
  int hosts = 1;

  @Option(names = "--backend", description = "CCL_BACKEND, if the default is not to choose.")
  String backend = "";

  @Option(names = "--seed", description = "Fixes the victims and the pauses.")
  long seed = 1;

  private final List<Worker> workers = new ArrayList<>();

  @Override
  public Integer call() {
    Hosts _ = new Hosts();
    Leftovers.clear();
    try {
      String churned = runWithKills();
      String unbroken = runUnbroken(churned.split(" ", -1)[0]);
      Finding.require(
          churned.equals(unbroken),
          "wrong result: steps and hash are " + churned + ", not " + unbroken);
      System.out.println(
          kills + " kills: the same bits as with none (steps and hash: " + churned + ")");
      return 0;
    } catch (Finding finding) {
      System.out.println("FINDING: " + finding.getMessage());
      Worker.printTranscripts(workers);
      return 1;
    } finally {
      workers.forEach(Worker::kill);
    }
  }

  private String runWithKills() {
    SplittableRandom random = new SplittableRandom(seed);
    startJob("0");
    awaitStep();
    int spared = -1;
    List<List<Long>> samples = new ArrayList<>();
    for (int killed = 0; killed < kills; ) {
      spared = spared < 0 && killed >= kills / 4 ? random.nextInt(RANKS) : spared;
      Shell.sleep(Duration.ofMillis(random.nextLong(2L * pause + 1)));
      workers.forEach(Worker::clear);
      int victims = killed + 1 < kills && random.nextInt(5) == 0 ? 2 : 1;
      for (int i = 0; i < victims; i++, killed++) {
        Shell.sleep(Duration.ofMillis(i * random.nextLong(1200)));
        int slot =
            spared < 0 ? random.nextInt(RANKS) : (spared + 1 + random.nextInt(RANKS - 1)) % RANKS;
        workers.get(slot).kill();
        workers.set(slot, start(slot, "new", "0"));
      }
      awaitStep();
      if (spared >= 0
          && killed - kills / 4 >= (samples.size() + 1) * (kills - kills / 4) / Samples.COUNT) {
        workers.get(spared).send("sample");
        workers.get(spared).await(Kind.SAMPLE, Worker.HANG, workers);
        samples.add(Samples.of(workers.get(spared)).getLast());
      }
    }
    workers.getFirst().send("stop");
    String result = finish();
    if (kills >= LEAST_KILLS_FOR_GROWTH) {
      Samples.print(spared, samples);
      Samples.checkFlat(samples);
    }
    return result;
  }

  private String runUnbroken(String steps) {
    startJob(steps);
    return finish();
  }

  private void startJob(String steps) {
    workers.forEach(Worker::kill);
    workers.clear();
    for (int slot = 0; slot < RANKS; slot++) {
      workers.add(start(slot, Integer.toString(slot), steps));
    }
  }

  /** The latest newcomer takes a step only together with all the others. */
  private void awaitStep() {
    workers.forEach(worker -> worker.await(Kind.RUNNING, Worker.HANG, workers));
  }

  private String finish() {
    workers.forEach(worker -> worker.await(Kind.CLOSED, Worker.HANG.multipliedBy(5), workers));
    List<String> results =
        workers.stream()
            .map(worker -> worker.first(Kind.FINISHED).orElseThrow().text())
            .distinct()
            .toList();
    Finding.require(results.size() == 1, "wrong result: the ranks end with " + results);
    Leftovers.check(workers);
    return results.getFirst();
  }

  private Worker start(int slot, String rank, String steps) {
    // Newcomers try every host, so the job outlives the first.
    String rendezvous =
        hosts == 1
            ? Leftovers.TEMPORARY.toString()
            : IntStream.range(0, hosts)
                .mapToObj(host -> Hosts.address(host) + ":" + PORT)
                .collect(Collectors.joining(","));
    List<String> flags = new ArrayList<>(Samples.JVM_FLAGS);
    for (String setting :
        List.of(
            "rank=" + rank,
            "world.size=" + RANKS,
            "rendezvous=" + rendezvous,
            "token=churn",
            "elastic=true",
            "reproducible=true",
            "backend=" + backend)) {
      flags.add("-Dccl." + setting);
    }
    return new Worker(slot % hosts, flags, ChurnRank.class, List.of(steps));
  }
}
