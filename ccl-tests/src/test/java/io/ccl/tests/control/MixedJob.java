package io.ccl.tests.control;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.spi.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A job that mixes processes, which a test can kill or pause, with threads of this JVM, which make
 * the assertions.
 */
final class MixedJob implements AutoCloseable {
  private final Path directory;
  private final Map<String, String> settings = new HashMap<>();
  private final Map<Integer, Process> processes = new HashMap<>();

  MixedJob(Path directory, int size) {
    this.directory = directory;
    set("world.size", Integer.toString(size)).set("timeout", "60s");
    set("rendezvous", directory.resolve("rendezvous").toString());
  }

  MixedJob set(String name, String value) {
    settings.put(name, value);
    return this;
  }

  Process start(int rank, String... args) throws IOException {
    return start(
        rank, List.of(), List.of("-XX:+UseSerialGC"), classPath(), ProcessRank.class, args);
  }

  static List<String> classPath() {
    String path =
        System.getProperty("java.class.path")
            + File.pathSeparator
            + System.getProperty("jdk.module.path", "");
    return Stream.of(path.split(File.pathSeparator)).filter(entry -> !entry.isEmpty()).toList();
  }

  /** Starts a rank. {@code wrapper} is a prefix for its command line, such as {@code taskset}. */
  Process start(
      int rank,
      List<String> wrapper,
      List<String> jvmFlags,
      List<String> classPath,
      Class<?> main,
      String... args)
      throws IOException {
    List<String> command = new ArrayList<>(wrapper);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dccl.rank=" + rank));
    command.addAll(jvmFlags);
    command.addAll(List.of("-cp", String.join(File.pathSeparator, classPath), main.getName()));
    command.addAll(List.of(args));
    ProcessBuilder builder = new ProcessBuilder(command);
    settings.forEach((name, value) -> builder.environment().put(Settings.variable(name), value));
    Process process = builder.redirectErrorStream(true).redirectOutput(log(rank).toFile()).start();
    processes.put(rank, process);
    return process;
  }

  String output(int rank) throws IOException {
    return Files.readString(log(rank));
  }

  /**
   * Joins on a new thread, makes the all-reduce that a {@link ProcessRank} makes first, and runs
   * the body.
   */
  <V> Future<V> run(int rank, Function<Communicator, V> body) {
    return fork(
        () -> {
          try (Communicator world = join(rank)) {
            ProcessRank.checkSum(world);
            return body.apply(world);
          }
        });
  }

  Communicator join(int rank) {
    CclOptions.Builder options = CclOptions.builder().rank(rank);
    settings.forEach(options::setting);
    return Ccl.join(options.build());
  }

  void awaitOutput(int rank, String words) throws Exception {
    try {
      await(() -> output(rank).contains(words));
    } catch (AssertionError late) {
      throw new AssertionError("rank " + rank + " printed only: " + output(rank), late);
    }
  }

  void signal(int rank, String signal) throws Exception {
    String pid = Long.toString(processes.get(rank).pid());
    assertEquals(
        0, new ProcessBuilder("sh", "-c", "kill -" + signal + " " + pid).start().waitFor());
  }

  static <V> Future<V> fork(Callable<V> task) {
    FutureTask<V> future = new FutureTask<>(task);
    Thread.ofPlatform().daemon().start(future);
    return future;
  }

  static void await(Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
    while (!condition.call()) {
      assertTrue(deadline - System.nanoTime() > 0, "it did not come about");
      Thread.sleep(10);
    }
  }

  static void assertSays(String words, Throwable failure) {
    assertTrue(failure.getMessage().contains(words), () -> "\"" + words + "\" in " + failure);
  }

  @Override
  public void close() {
    processes.values().forEach(process -> process.destroyForcibly().onExit().join());
  }

  private Path log(int rank) {
    return directory.resolve("rank" + rank + ".log");
  }
}
