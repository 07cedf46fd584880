import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ccl.CclOptions;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The bundle's only command. Each step is a process with a time limit, so a hang or crash fails
 * only that step. It exits with 1 if a step failed. A missed speed target is reported, but is not a
 * failure.
 */
final class GpuCheck {
  private static final long BUDGET_SECONDS = 460;
  private static final long KIT_SECONDS = 100;
  private static final long BENCH_SECONDS = 40;
  private static final String SMALLEST = "4";
  private static final String LARGEST =
      System.getenv().getOrDefault("BUNDLE_MAX_BYTES", "268435456");
  private static final String FACTOR = "4";
  private static final Pattern NCCL = Pattern.compile("NCCL 2\\.(\\d+)\\.\\d+ \\((.*)\\)");

  private final Path home;
  private final Path results;
  private final long start = System.nanoTime();
  private final List<String> libraries = new ArrayList<>();
  private boolean failed;

  private GpuCheck(Path home, Path results) throws IOException {
    this.home = home;
    this.results = Files.createDirectories(results);
    Files.deleteIfExists(results.resolve("report.txt"));
  }

  static void main(String[] arguments) throws IOException, InterruptedException {
    GpuCheck check = new GpuCheck(Path.of(arguments[0]), Path.of(arguments[1]).toAbsolutePath());
    check.run();
    check.say(
        "%n%s after %d s; logs are in %s",
        check.failed ? "FAILED" : "Passed", check.seconds(), check.results);
    System.exit(check.failed ? 1 : 0);
  }

  private void run() throws IOException, InterruptedException {
    Settings settings = Settings.of(CclOptions.builder().build(), Map.of(), System.getenv());
    Optional<String> missing = backend("nccl").whyUnavailable(settings);
    if (missing.isPresent()) {
      say("%s", missing.get());
      failed = true;
      return;
    }
    List<String> driver = backend("cuda").describe(settings);
    Matcher nccl = NCCL.matcher(backend("nccl").describe(settings).getFirst());
    if (!nccl.matches()) {
      throw new IllegalStateException("this bundle knows only NCCL 2");
    }
    say("%s%n%s%n", String.join("\n", driver), nccl.group());
    libraries.addAll(List.of(driver.getFirst().replaceFirst(".*? driver: ", ""), nccl.group(2)));

    boolean oneGpu = driver.stream().filter(line -> line.startsWith("card ")).count() == 1;
    boolean mayShare = Integer.parseInt(nccl.group(1)) >= 30;
    String pair = oneGpu ? "2 ranks on one card" : "2 ranks on two cards";
    Map<String, String> sharing =
        oneGpu
            ? Map.of(mayShare ? "NCCL_MULTI_RANK_GPU_ENABLE" : "BUNDLE_HOST_PER_PROCESS", "1")
            : Map.of();

    kit("nccl, 1 rank", KitRun.Configuration.ONE_RANK, Map.of());
    kit("cuda, 2 ranks on one card", KitRun.Configuration.STAGED, Map.of());
    kit("nccl, " + pair + ", processes", KitRun.Configuration.PROCESSES, sharing);
    if (oneGpu && !mayShare) {
      say("kit: nccl, %s, threads: not run, since it needs NCCL 2.30 or a second card", pair);
    } else {
      kit("nccl, " + pair + ", threads", KitRun.Configuration.THREADS, sharing);
    }
    compare(1, "1 rank", Map.of());
    compare(2, oneGpu ? pair + ", which they take in turns" : pair, sharing);
  }

  private void kit(String title, KitRun.Configuration configuration, Map<String, String> variables)
      throws IOException, InterruptedException {
    List<String> output =
        step("kit-" + configuration, KIT_SECONDS, variables, java("KitRun", configuration.name()));
    say("kit: %s: %s", title, output.isEmpty() ? "FAILED" : output.getLast());
  }

  private void compare(int ranks, String title, Map<String, String> variables)
      throws IOException, InterruptedException {
    Map<Long, Double> unchecked = ccl(ranks, false, variables);
    Map<Long, Double> nonBlocking = c(ranks, false, variables);
    Map<Long, Double> checked = ccl(ranks, true, variables);
    Map<Long, Double> blocking = c(ranks, true, variables);
    say("%nfloat32 all-reduce out of place, %s; microseconds a call, waited for", title);
    say(
        "%10s %12s %12s %14s %12s  %s",
        "bytes", "ccl checked", "ccl", "C non-blocking", "C blocking", "ccl beside C non-blocking");
    for (long bytes : unchecked.keySet()) {
      double ours = unchecked.get(bytes);
      double theirs = nonBlocking.getOrDefault(bytes, Double.NaN);
      boolean large = bytes >= 1 << 20;
      double excess = large ? 100 * (ours / theirs - 1) : ours - theirs;
      say(
          "%10d %12.1f %12.1f %14.1f %12.1f  %+.1f%s: target %s",
          bytes,
          checked.getOrDefault(bytes, Double.NaN),
          ours,
          theirs,
          blocking.getOrDefault(bytes, Double.NaN),
          excess,
          large ? "%" : " us",
          Double.isNaN(excess) ? "not judged" : excess <= (large ? 2 : 5) ? "met" : "missed");
    }
  }

  private Map<Long, Double> ccl(int ranks, boolean checked, Map<String, String> variables)
      throws IOException, InterruptedException {
    String name = "ccl-" + ranks + (checked ? "-checked" : "");
    Path json = results.resolve(name + ".json");
    Map<String, String> all = new HashMap<>(variables);
    all.put("CCL_NCCL_CHECK", "" + checked);
    List<String> command = java("io.ccl.cli.Main", "bench", "all_reduce", "--backend", "nccl");
    command.addAll(List.of("-np", "" + ranks, "--placement", "out-of-place", "--no-percentiles"));
    // Checking every element on the host takes longer than the timing, and the kit has done it.
    command.addAll(List.of("-c", "0", "--json", "" + json));
    command.addAll(List.of("-b", SMALLEST, "-e", LARGEST, "-f", FACTOR));
    Map<Long, Double> times = new TreeMap<>();
    if (!step(name, BENCH_SECONDS, all, command).isEmpty()) {
      for (JsonNode row : new ObjectMapper().readTree(json.toFile()).get("rows")) {
        times.put(row.get("bytes").asLong(), row.get("outOfPlace").get("timeUs").asDouble());
      }
    }
    return times;
  }

  private Map<Long, Double> c(int ranks, boolean blocking, Map<String, String> variables)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("" + home.resolve("nccl_bench")));
    command.addAll(libraries);
    command.addAll(List.of("" + ranks, blocking ? "1" : "0", SMALLEST, LARGEST, FACTOR));
    Map<Long, Double> times = new TreeMap<>();
    for (String line :
        step("c-" + ranks + (blocking ? "-blocking" : ""), BENCH_SECONDS, variables, command)) {
      if (line.matches("\\d+ [\\d.]+")) {
        String[] words = line.split(" ");
        times.put(Long.valueOf(words[0]), Double.valueOf(words[1]));
      }
    }
    return times;
  }

  /** Returns the lines that a command printed, or none if it failed. */
  private List<String> step(
      String name, long limit, Map<String, String> variables, List<String> command)
      throws IOException, InterruptedException {
    Path log = results.resolve(name + ".log");
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(variables);
    Process process = builder.redirectOutput(log.toFile()).start();
    if (!process.waitFor(Math.min(limit, BUDGET_SECONDS - seconds()), TimeUnit.SECONDS)) {
      List<ProcessHandle> ranks = process.descendants().toList();
      process.destroyForcibly();
      ranks.forEach(ProcessHandle::destroyForcibly);
      say("%s ran out of time: see %s", name, log);
    } else if (process.exitValue() != 0) {
      say("%s exited with %d: see %s", name, process.exitValue(), log);
    } else {
      return new String(Files.readAllBytes(log)).lines().toList();
    }
    failed = true;
    return List.of();
  }

  private List<String> java(String... arguments) {
    List<String> command = new ArrayList<>(List.of("" + home.resolve("runtime/bin/java")));
    command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", home + "/lib/*"));
    command.addAll(List.of(arguments));
    return command;
  }

  private static Backend backend(String name) {
    return ServiceLoader.load(Backend.class).stream()
        .map(ServiceLoader.Provider::get)
        .filter(backend -> backend.name().equals(name))
        .findFirst()
        .orElseThrow();
  }

  private long seconds() {
    return TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
  }

  private void say(String format, Object... values) throws IOException {
    String line = String.format(Locale.ROOT, format + "%n", values);
    System.out.print(line);
    Files.writeString(
        results.resolve("report.txt"), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }
}
