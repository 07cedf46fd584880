import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The bundle's measurements: all-reduce beside NCCL called from C, and the CPU backend. */
final class Timings {
  private static final long BENCH_SECONDS = 40;
  private static final String SMALLEST = "4";
  private static final String LARGEST =
      System.getenv().getOrDefault("BUNDLE_MAX_BYTES", "268435456");
  private static final String FACTOR = "4";

  private final Steps steps;
  private final List<String> libraries;

  /** {@code libraries} are the files of the driver and of NCCL. */
  Timings(Steps steps, List<String> libraries) {
    this.steps = steps;
    this.libraries = libraries;
  }

  void cpuStep(int ranks) throws IOException, InterruptedException {
    int cores = Runtime.getRuntime().availableProcessors();
    if (cores < ranks) {
      steps.skip("the CPU backend's step on " + ranks + " ranks: the host has " + cores + " cores");
      return;
    }
    List<String> command = steps.job("cpu", ranks, "--pin", "Step", "step", "allocated");
    List<String> lines = steps.run("cpu-step-" + ranks, BENCH_SECONDS, Map.of(), command);
    steps.say("%nThe CPU backend's step on %d pinned ranks; bytes and microseconds", ranks);
    steps.say("%s", String.join("\n", lines));
  }

  void compare(int ranks, String title, Map<String, String> variables)
      throws IOException, InterruptedException {
    Map<Long, Double> unchecked = ccl(ranks, false, variables);
    Map<Long, Double> nonBlocking = c(ranks, false, variables);
    Map<Long, Double> checked = ccl(ranks, true, variables);
    Map<Long, Double> blocking = c(ranks, true, variables);
    steps.say("%nfloat32 all-reduce out of place, %s; microseconds a call, waited for", title);
    steps.say(
        "%10s %12s %12s %14s %12s  %s",
        "bytes", "ccl checked", "ccl", "C non-blocking", "C blocking", "ccl beside C non-blocking");
    for (long bytes : unchecked.keySet()) {
      double ours = unchecked.get(bytes);
      double theirs = nonBlocking.getOrDefault(bytes, Double.NaN);
      boolean large = bytes >= 1 << 20;
      double excess = large ? 100 * (ours / theirs - 1) : ours - theirs;
      steps.say(
          "%10d %12.1f %12.1f %14.1f %12.1f  %+.1f%s",
          bytes,
          checked.getOrDefault(bytes, Double.NaN),
          ours,
          theirs,
          blocking.getOrDefault(bytes, Double.NaN),
          excess,
          large ? "%" : " us");
    }
  }

  private Map<Long, Double> ccl(int ranks, boolean checked, Map<String, String> variables)
      throws IOException, InterruptedException {
    String name = "ccl-" + ranks + (checked ? "-checked" : "");
    Path json = steps.logs.resolve(name + ".json");
    Map<String, String> all = new HashMap<>(variables);
    all.put("CCL_NCCL_CHECK", "" + checked);
    List<String> command =
        steps.java("io.ccl.cli.Main", "bench", "all_reduce", "--backend", "nccl");
    command.addAll(List.of("-np", "" + ranks, "--placement", "out-of-place", "--no-percentiles"));
    // Checking every element on the host takes longer than the timing, and the kit has done it.
    command.addAll(List.of("-c", "0", "--json", "" + json));
    command.addAll(List.of("-b", SMALLEST, "-e", LARGEST, "-f", FACTOR));
    Map<Long, Double> times = new TreeMap<>();
    if (!steps.run(name, BENCH_SECONDS, all, command).isEmpty()) {
      for (JsonNode row : new ObjectMapper().readTree(json.toFile()).get("rows")) {
        times.put(row.get("bytes").asLong(), row.get("outOfPlace").get("timeUs").asDouble());
      }
    }
    return times;
  }

  private Map<Long, Double> c(int ranks, boolean blocking, Map<String, String> variables)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("" + steps.home.resolve("nccl_bench")));
    command.addAll(libraries);
    command.addAll(List.of("" + ranks, blocking ? "1" : "0", SMALLEST, LARGEST, FACTOR));
    Map<Long, Double> times = new TreeMap<>();
    for (String line :
        steps.run(
            "c-" + ranks + (blocking ? "-blocking" : ""), BENCH_SECONDS, variables, command)) {
      if (line.matches("\\d+ [\\d.]+")) {
        String[] words = line.split(" ");
        times.put(Long.valueOf(words[0]), Double.valueOf(words[1]));
      }
    }
    return times;
  }
}
