package io.ccl.cli;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Runs the command line as a user would, with its temporary files in a folder of the test's. */
public final class Cli {
  /** A command that has ended. */
  public record Outcome(int status, String out, String err) {
    public List<String> sortedLines() {
      return out.lines().sorted().toList();
    }

    public Outcome expect(int expected) {
      assertEquals(expected, status, this::toString);
      return this;
    }

    /** Checks for the one-line answer to a mistake. */
    public void expectRefusal(String part) {
      expect(2);
      assertEquals("", out);
      assertEquals(1, err.lines().count(), err);
      assertTrue(err.startsWith("ccl: ") && err.contains(part), err);
    }
  }

  /** A command that may still be running. */
  public record Running(Process process, Path out, Path err) implements AutoCloseable {
    public Outcome await() throws Exception {
      try (Running _ = this) {
        assertTrue(process.waitFor(110, SECONDS), "it did not end");
        return new Outcome(process.exitValue(), Files.readString(out), Files.readString(err));
      }
    }

    @Override
    public void close() {
      if (process.info().command().orElse("").endsWith("bash")) {
        process.children().forEach(ProcessHandle::destroyForcibly);
      }
      process.destroyForcibly();
    }
  }

  private final Path home;
  private final Path scratch;
  private final Map<String, String> environment = new HashMap<>();
  private List<String> shell = List.of();

  public Cli(Path home) throws IOException {
    this.home = home;
    this.scratch = Files.createDirectories(home.resolve("scratch space"));
    environment.put("TMPDIR", scratch.toString());
    environment.put("JAVA_TOOL_OPTIONS", null);
  }

  public Cli with(String variable, String value) {
    environment.put(variable, value);
    return this;
  }

  /** Puts shared memory with the temporary files, so that {@link #leftovers} sees it. */
  public Cli watchingSharedMemory() {
    return with("CCL_SHM_DIR", scratch.toString());
  }

  public List<Path> leftovers() throws IOException {
    try (Stream<Path> files = Files.list(scratch)) {
      return files.toList();
    }
  }

  public Outcome run(Object... args) throws Exception {
    Running running = start(args);
    running.process().getOutputStream().close();
    return running.await();
  }

  /** Runs later commands as {@code "$@"} in a bash script, which can pipe and redirect them. */
  public Cli inShell(String script) {
    shell = List.of("bash", "-o", "pipefail", "-c", script, "bash");
    return this;
  }

  public Running start(Object... args) throws IOException {
    List<String> command = new ArrayList<>(shell);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"));
    command.addAll(List.of("-cp", productClassPath(), Main.class.getName()));
    command.addAll(List.of(words(args)));
    Path out = Files.createTempFile(home, "out", ".txt");
    Path err = Files.createTempFile(home, "err", ".txt");
    ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
    builder.environment().keySet().removeIf(name -> name.startsWith("CCL_"));
    environment.forEach((name, value) -> builder.environment().compute(name, (_, _) -> value));
    builder.redirectOutput(out.toFile()).redirectError(err.toFile());
    return new Running(builder.start(), out, err);
  }

  /** For commands that start no rank. */
  public static Outcome here(Object... args) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status =
        Main.commandLine(words(args))
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(words(args));
    return new Outcome(status, out.toString(), err.toString());
  }

  public static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + SECONDS.toNanos(60);
    while (!condition.call()) {
      assertTrue(System.nanoTime() - deadline < 0, "still not true: " + what);
      Thread.sleep(2);
    }
  }

  public static void assertHas(String text, String... parts) {
    for (String part : parts) {
      assertTrue(text.contains(part), () -> "no \"" + part + "\" in:\n" + text);
    }
  }

  /** Leaves out the tests and their libraries, so that ranks find only what they are given. */
  static String productClassPath() {
    return String.join(
        ":",
        Stream.of(System.getProperty("java.class.path").split(":", -1))
            .filter(
                entry ->
                    !entry.matches(
                        ".*(test-classes|/org/(junit|opentest4j|apiguardian)/.*|/net/jqwik/.*)"))
            .toList());
  }

  private static String[] words(Object... args) {
    return Arrays.stream(args).map(String::valueOf).toArray(String[]::new);
  }
}
