package io.ccl.stress.chaos;

import io.ccl.stress.rank.Event.Kind;
import io.ccl.stress.rank.SoakRank;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs one job for long, and checks that nothing grows once it has warmed up. */
@Command(
    name = "soak",
    description = "Keeps a job running on each backend. Exits with 1 if what its ranks use grows.",
    showDefaultValues = true,
    sortOptions = false)
final class Soak implements Callable<Integer> {
  private static final int RANKS = 3;
  private static final int SAMPLES = 10;

  /** Before this sample, the plan caches may still be filling if the ranks rest a lot. */
  private static final int WARM_SAMPLE = 5;

  /** A heap of fixed size that is touched at once leaves only native memory to move the RSS. */
  private static final List<String> JVM_FLAGS =
      List.of(
          "-XX:TieredStopAtLevel=1",
          "-Xms96m",
          "-Xmx96m",
          "-XX:+AlwaysPreTouch",
          "-XX:MarkSweepDeadRatio=0");

  /** A column of a rank's sample, and how much it may rise once the job is warm. */
  private record Column(String title, long allowance) {}

  private static final List<Column> COLUMNS =
      List.of(
          new Column("seconds", Long.MAX_VALUE),
          new Column("calls", Long.MAX_VALUE),
          new Column("live heap KiB", 512),
          new Column("resident KiB", 8192),
          new Column("threads", 2),
          new Column("descriptors", 4),
          new Column("shared maps", 4));

  @Option(names = "--seconds", description = "How long to run.")
  int seconds = 600;

  @Option(names = "--rest", description = "Milliseconds of rest after every 16 calls.")
  int rest;

  @Option(names = "--seed", description = "Fixes the calls.")
  long seed = 1;

  @Option(names = "--backends", split = ",", description = "Each rank joins a job on each.")
  List<String> backends = List.of("cpu", "tcp", "aeron-ipc", "aeron-udp");

  @Override
  public Integer call() {
    Hosts _ = new Hosts();
    Leftovers.clear();
    List<Worker> workers = new ArrayList<>();
    for (int rank = 0; rank < RANKS; rank++) {
      Stream<String> numbers =
          Stream.of(seed, rank, RANKS, seconds, rest, SAMPLES).map(String::valueOf);
      List<String> arguments = Stream.concat(numbers, backends.stream()).toList();
      workers.add(new Worker(0, JVM_FLAGS, SoakRank.class, arguments));
    }
    try {
      workers.forEach(
          worker -> worker.await(Kind.CLOSED, Worker.HANG.plusSeconds(seconds), workers));
      workers.forEach(worker -> print(workers.indexOf(worker), samples(worker)));
      workers.forEach(worker -> checkFlat(samples(worker)));
      Leftovers.check(workers);
      System.out.println("flat, and nothing left behind");
      return 0;
    } catch (Finding finding) {
      System.out.println("FINDING: " + finding.getMessage());
      Worker.printTranscripts(workers);
      return 1;
    } finally {
      workers.forEach(Worker::kill);
    }
  }

  private static List<List<Long>> samples(Worker worker) {
    return worker.all(Kind.SAMPLE).stream()
        .map(report -> Arrays.stream(report.event().text().split(" ")).map(Long::valueOf).toList())
        .toList();
  }

  private static void print(int rank, List<List<Long>> samples) {
    System.out.println("rank " + rank);
    COLUMNS.forEach(column -> System.out.printf("%15s", column.title));
    System.out.println();
    for (List<Long> sample : samples) {
      sample.forEach(value -> System.out.printf("%15d", value));
      System.out.println();
    }
  }

  private static void checkFlat(List<List<Long>> samples) {
    for (int i = 0; i < COLUMNS.size(); i++) {
      long growth = lowerOfTwo(samples, SAMPLES - 2, i) - lowerOfTwo(samples, WARM_SAMPLE, i);
      Column column = COLUMNS.get(i);
      Finding.require(growth <= column.allowance, "growth: " + column.title + " rose by " + growth);
    }
  }

  /** Takes the lower of two samples in a row, since a closed child's Aeron logs linger a while. */
  private static long lowerOfTwo(List<List<Long>> samples, int first, int column) {
    return Math.min(samples.get(first).get(column), samples.get(first + 1).get(column));
  }
}
