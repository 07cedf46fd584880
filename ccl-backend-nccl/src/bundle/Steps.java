import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Runs the bundle's steps and writes its report. Each step is a process with a time limit, so a
 * hang or crash fails only that step.
 */
final class Steps {
  private static final long BUDGET_SECONDS = 460;

  /** A step does not start with less time than this. */
  private static final long LEAST_SECONDS = 15;

  final Path home;
  final Path logs;
  private final Path report;
  private final long start = System.nanoTime();
  private final List<String> skipped = new ArrayList<>();
  private boolean failed;

  Steps(Path home, Path results) throws IOException {
    this.home = home;
    this.logs = Files.createDirectories(results.resolve("logs"));
    this.report = Files.writeString(results.resolve("report.txt"), "");
  }

  /** Returns the lines that a command printed, or none if it failed or was skipped. */
  List<String> run(String name, long limit, Map<String, String> variables, List<String> command)
      throws IOException, InterruptedException {
    long left = BUDGET_SECONDS - seconds();
    if (left < LEAST_SECONDS) {
      skip(name + ": the 8 minutes were spent");
      return List.of();
    }
    Path log = logs.resolve(name + ".log");
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(variables);
    // A JVM that crashes leaves its report in its working directory.
    Process process = builder.directory(logs.toFile()).redirectOutput(log.toFile()).start();
    if (!process.waitFor(Math.min(limit, left), TimeUnit.SECONDS)) {
      List<ProcessHandle> ranks = process.descendants().toList();
      process.destroyForcibly();
      ranks.forEach(ProcessHandle::destroyForcibly);
      fail(name + " ran out of time: see " + log.getFileName());
    } else if (process.exitValue() != 0) {
      fail(name + " exited with " + process.exitValue() + ": see " + log.getFileName());
    } else {
      return new String(Files.readAllBytes(log)).lines().toList();
    }
    return List.of();
  }

  /** Returns the command for a JVM of the bundle. */
  List<String> java(String... arguments) {
    List<String> command = new ArrayList<>(List.of("" + home.resolve("runtime/bin/java")));
    command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", home + "/lib/*"));
    command.addAll(List.of(arguments));
    return command;
  }

  /** Returns the command for a job of one of the bundle's programs. */
  List<String> job(String backend, int ranks, String... program) {
    List<String> command = java("io.ccl.cli.Main", "run", "--backend", backend, "-np", "" + ranks);
    command.addAll(List.of("--no-prefix", "-cp", home + "/lib/gpu-check.jar"));
    command.addAll(List.of(program));
    return command;
  }

  void skip(String whatAndWhy) {
    skipped.add(whatAndWhy);
  }

  void fail(String why) throws IOException {
    failed = true;
    say("FAILED: %s", why);
  }

  void say(String format, Object... values) throws IOException {
    String line = String.format(Locale.ROOT, format + "%n", values);
    System.out.print(line);
    Files.writeString(report, line, StandardOpenOption.APPEND);
  }

  /** Ends the report, and returns the exit status. */
  int finish() throws IOException {
    say("%nSkipped:%s", skipped.isEmpty() ? " nothing" : "\n- " + String.join("\n- ", skipped));
    say("%n%s after %d s", failed ? "FAILED" : "Passed", seconds());
    return failed ? 1 : 0;
  }

  private long seconds() {
    return TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
  }
}
