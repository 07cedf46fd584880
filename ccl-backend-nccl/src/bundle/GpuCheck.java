import io.ccl.CclOptions;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The bundle's only command. It exits with 1 if a step failed. Slowness is not a failure. */
final class GpuCheck {
  private static final long KIT_SECONDS = 100;
  private static final long SCENARIO_SECONDS = 40;
  private static final Pattern NCCL = Pattern.compile("NCCL 2\\.(\\d+)\\.\\d+ \\((.*)\\)");

  private final Steps steps;

  /** For each rule that no run of the kit has passed so far, why the latest run skipped it. */
  private final Map<String, String> skippedRules = new LinkedHashMap<>();

  private final Set<String> passedRules = new HashSet<>();

  private GpuCheck(Steps steps) {
    this.steps = steps;
  }

  static void main(String[] arguments) throws IOException, InterruptedException {
    Steps steps = new Steps(Path.of(arguments[0]), Path.of(arguments[1]).toAbsolutePath());
    new GpuCheck(steps).run();
    System.exit(steps.finish());
  }

  private void run() throws IOException, InterruptedException {
    Settings settings = Settings.of(CclOptions.builder().build(), Map.of(), System.getenv());
    Optional<String> missing = backend("nccl").whyUnavailable(settings);
    if (missing.isPresent()) {
      steps.fail(missing.get());
      steps.skip("everything");
      return;
    }
    List<String> driver = backend("cuda").describe(settings);
    Matcher nccl = NCCL.matcher(backend("nccl").describe(settings).getFirst());
    if (!nccl.matches()) {
      throw new IllegalStateException("this bundle knows only NCCL 2");
    }
    steps.say("%s%n%s%n", String.join("\n", driver), nccl.group());
    boolean oneGpu = driver.stream().filter(line -> line.startsWith("card ")).count() == 1;
    boolean mayShare = Integer.parseInt(nccl.group(1)) >= 30;
    String pair = oneGpu ? "2 ranks on one card" : "2 ranks on two cards";
    Map<String, String> sharing =
        oneGpu
            ? Map.of(mayShare ? "NCCL_MULTI_RANK_GPU_ENABLE" : "BUNDLE_HOST_PER_PROCESS", "1")
            : Map.of();

    // What says most comes first, in case the time runs out.
    kit("nccl, 1 rank", KitRun.Configuration.ONE_RANK, Map.of());
    for (Scenarios.Scenario scenario : Scenarios.Scenario.values()) {
      String name = "scenario-" + scenario;
      job(name, pair + ": " + scenario.title, sharing, "Scenarios", "" + scenario);
    }
    job("example", pair + ": kernels around a queued sum", sharing, "JCudaStream");
    kit("nccl, " + pair + ", processes", KitRun.Configuration.PROCESSES, sharing);
    Timings timings =
        new Timings(
            steps, List.of(driver.getFirst().replaceFirst(".*? driver: ", ""), nccl.group(2)));
    kit("cuda, 2 ranks on one card", KitRun.Configuration.STAGED, Map.of());
    timings.compare(1, "1 rank", Map.of());
    timings.compare(2, oneGpu ? pair + ", which they take in turns" : pair, sharing);
    for (int ranks : new int[] {4, 8, 16}) {
      timings.cpuStep(ranks);
    }
    if (oneGpu && !mayShare) {
      steps.skip("the kit on NCCL with threads as ranks: it needs NCCL 2.30 or a second card");
    } else {
      kit("nccl, " + pair + ", threads", KitRun.Configuration.THREADS, sharing);
    }
    sayWhatIsNotShown(oneGpu, mayShare);
  }

  private void sayWhatIsNotShown(boolean oneGpu, boolean mayShare) throws IOException {
    skippedRules.keySet().removeAll(passedRules);
    skippedRules.keySet().stream()
        .collect(Collectors.groupingBy(skippedRules::get, TreeMap::new, Collectors.joining(" ")))
        .forEach((why, rules) -> steps.skip("in every run of the kit, " + rules + ": " + why));
    steps.say("%nThis check cannot show: more than 2 ranks on NCCL, or a job that spans hosts.");
    if (oneGpu) {
      steps.say(
          "One card cannot show: transfers between cards (NVLink, PCIe, GPUDirect), or the speed of"
              + " any call with a peer. %s",
          mayShare
              ? "Sharing a card is experimental in NCCL."
              : "The two processes posed as two hosts, so NCCL used its sockets between them.");
    }
  }

  private void kit(String title, KitRun.Configuration configuration, Map<String, String> variables)
      throws IOException, InterruptedException {
    List<String> command = steps.java("KitRun", configuration.name());
    List<String> output = steps.run("kit-" + configuration, KIT_SECONDS, variables, command);
    for (String line : output) {
      String[] words = line.split(" ", 3);
      if (words[0].equals(KitRun.PASSED)) {
        passedRules.add(words[1]);
      } else if (words[0].equals(KitRun.SKIPPED)) {
        skippedRules.putIfAbsent(words[1], words[2]);
      }
    }
    if (!output.isEmpty()) {
      steps.say("kit: %s: %s", title, output.getLast());
    }
  }

  private void job(String name, String title, Map<String, String> variables, String... program)
      throws IOException, InterruptedException {
    List<String> output =
        steps.run(name, SCENARIO_SECONDS, variables, steps.job("nccl", 2, program));
    if (!output.isEmpty()) {
      steps.say("%s: passed", title);
    }
  }

  private static Backend backend(String name) {
    return ServiceLoader.load(Backend.class).stream()
        .map(ServiceLoader.Provider::get)
        .filter(backend -> backend.name().equals(name))
        .findFirst()
        .orElseThrow();
  }
}
