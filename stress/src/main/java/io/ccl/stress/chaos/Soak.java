package io.ccl.stress.chaos;

import io.ccl.stress.rank.Event.Kind;
import io.ccl.stress.rank.SoakRank;
import java.util.ArrayList;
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
          Stream.of(seed, rank, RANKS, seconds, rest, Samples.COUNT).map(String::valueOf);
      List<String> arguments = Stream.concat(numbers, backends.stream()).toList();
      workers.add(new Worker(0, Samples.JVM_FLAGS, SoakRank.class, arguments));
    }
    try {
      workers.forEach(
          worker -> worker.await(Kind.CLOSED, Worker.HANG.plusSeconds(seconds), workers));
      workers.forEach(worker -> Samples.print(workers.indexOf(worker), Samples.of(worker)));
      workers.forEach(worker -> Samples.checkFlat(Samples.of(worker)));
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
}
