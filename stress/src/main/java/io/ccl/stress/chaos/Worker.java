package io.ccl.stress.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.stress.rank.Event;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** A rank's JVM on one of the hosts, and its output since the last {@link #clear}. */
final class Worker {
  /** Far longer than any trial needs, and far shorter than the timeout that would hide a hang. */
  static final Duration HANG = Duration.ofSeconds(60);

  private static final int DESCRIPTORS = 1024;
  private static final Duration POLL = Duration.ofMillis(5);

  record Report(Event event, long nanoTime) {}

  private final Process process;
  private final List<Report> reports = new CopyOnWriteArrayList<>();
  private final List<String> output = new CopyOnWriteArrayList<>();
  private boolean killed;

  Worker(int host, List<String> jvmFlags, Class<?> main, List<String> arguments) {
    List<String> command = new ArrayList<>(Hosts.enter(host));
    command.addAll(List.of("prlimit", "--nofile=" + DESCRIPTORS));
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED");
    command.add("--enable-native-access=ALL-UNNAMED");
    command.add("-Djava.io.tmpdir=" + Leftovers.TEMPORARY);
    command.addAll(List.of("-XX:+UseSerialGC", "-XX:-UsePerfData"));
    command.addAll(jvmFlags);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(arguments);
    try {
      process = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Thread.ofPlatform().daemon().start(this::listen);
  }

  private void listen() {
    try {
      process
          .inputReader(UTF_8)
          .lines()
          .forEach(
              line -> {
                output.add(line);
                Event.parse(line).ifPresent(this::record);
              });
    } catch (UncheckedIOException closedByAKill) {
      output.add("(its output was cut short)");
    }
    record(new Event(Event.Kind.EXITED, "status " + process.onExit().join().exitValue()));
  }

  private void record(Event event) {
    reports.add(new Report(event, System.nanoTime()));
  }

  long pid() {
    return process.pid();
  }

  boolean wasKilled() {
    return killed;
  }

  void clear() {
    reports.clear();
    output.clear();
  }

  void send(String line) {
    try {
      Writer commands = process.outputWriter(UTF_8);
      commands.write(line + "\n");
      commands.flush();
    } catch (IOException e) {
      throw new Finding("crash: a JVM reads no more commands (" + e + ")");
    }
  }

  void signal(String name) {
    Shell.run("sh", "-c", "kill -s " + name + " " + pid());
  }

  void kill() {
    killed = true;
    process.destroyForcibly().onExit().join();
  }

  List<Report> all(Event.Kind kind) {
    return reports.stream().filter(report -> report.event.kind() == kind).toList();
  }

  Optional<Event> first(Event.Kind kind) {
    return all(kind).stream().map(Report::event).findFirst();
  }

  /** Waits for an event, and meanwhile watches all ranks, since one's crash stalls the others. */
  Report await(Event.Kind kind, Duration limit, List<Worker> all) {
    long start = System.nanoTime();
    while (true) {
      boolean closed = first(Event.Kind.CLOSED).isPresent();
      all.forEach(Worker::checkHealth);
      if (!all(kind).isEmpty()) {
        return all(kind).getFirst();
      }
      String rank = "rank " + all.indexOf(this);
      Finding.require(!closed, "wrong outcome: " + rank + " closed, and was never " + kind);
      Finding.require(
          System.nanoTime() - start < limit.toNanos(),
          "hang: " + rank + " was not " + kind + " within " + limit.toSeconds() + " s");
      Shell.sleep(limit.compareTo(HANG) > 0 ? Duration.ofSeconds(1) : POLL);
    }
  }

  private void checkHealth() {
    for (Report report : reports) {
      Event event = report.event;
      if (event.kind() == Event.Kind.BROKEN) {
        throw new Finding("broken: " + event.text());
      }
      if (event.kind() == Event.Kind.EXITED && !killed) {
        throw new Finding("crash: a JVM ended with " + event.text());
      }
    }
  }

  /** Prints all that the ranks printed, with the stacks of those that are still in a job. */
  static void printTranscripts(List<Worker> ranks) {
    for (Worker worker : ranks) {
      if (worker.process.isAlive() && worker.first(Event.Kind.CLOSED).isEmpty()) {
        worker.signal("QUIT");
        worker.signal("CONT");
      }
    }
    Shell.sleep(Duration.ofSeconds(1));
    for (Worker worker : ranks) {
      worker.output.forEach(line -> System.out.printf("  [%d] %s%n", ranks.indexOf(worker), line));
    }
  }
}
