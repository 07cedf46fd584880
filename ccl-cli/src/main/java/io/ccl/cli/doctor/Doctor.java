package io.ccl.cli.doctor;

import io.ccl.CclException;
import io.ccl.cli.launch.LaunchOptions;
import io.ccl.cli.launch.Launcher;
import io.ccl.cli.launch.SettingsCheck;
import io.ccl.cli.support.Choices;
import io.ccl.cli.support.Commands;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

/** The checks of {@code ccl doctor}, which run in a JVM of their own. */
public final class Doctor implements Callable<Integer> {
  @Mixin private DoctorOptions options = new DoctorOptions();
  private final DoctorReport report = new DoctorReport(System.out::println);

  /** Takes the arguments of {@code ccl doctor}. */
  public static void main(String[] args) {
    Commands.exit(Commands.configure(new CommandLine(new Doctor())).execute(args));
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    LaunchOptions launch = options.launch(options.backend);
    Settings settings = launch.settings();
    Machine machine = new Machine(report);
    machine.java();
    boolean usable = settings(launch);
    Path usual = Path.of("/dev/shm");
    Path fallback =
        Files.isDirectory(usual) ? usual : Path.of(System.getProperty("java.io.tmpdir"));
    machine.sharedMemory(settings.text("shm.dir").map(Path::of).orElse(fallback));
    machine.addresses();
    machine.limits();
    if (usable) {
      backends(settings);
    }
    int problems = report.problems();
    report.section(
        problems == 0 ? "No problems." : problems + (problems == 1 ? " problem." : " problems."));
    return problems == 0 ? 0 : 1;
  }

  private boolean settings(LaunchOptions launch) {
    report.section("Settings");
    Map<String, String> variables = new TreeMap<>(System.getenv());
    variables.keySet().removeIf(name -> !name.startsWith("CCL_"));
    boolean usable = true;
    try {
      SettingsCheck.run(launch);
      report.ok(variables.isEmpty() ? "no CCL_ variable is set" : "the runtime accepts them");
    } catch (IllegalArgumentException | CclException e) {
      report.problem(String.valueOf(e.getMessage()), "correct or unset it, and run this again");
      usable = false;
    }
    variables.forEach(
        (name, value) -> report.detail(name + (name.contains("TOKE") ? " is set" : "=" + value)));
    return usable;
  }

  private void backends(Settings settings) throws IOException, InterruptedException {
    report.section("Backends");
    List<Backend> backends = SettingsCheck.backends();
    List<String> names = backends.stream().map(Backend::name).toList();
    Optional<String> asked =
        settings.text("backend").map(name -> Choices.named("backend", name, names, Map.of()));
    for (Backend backend : backends) {
      if (asked.orElse(backend.name()).equals(backend.name())) {
        try {
          examine(backend, settings, asked.isPresent());
        } catch (IllegalArgumentException | CclException e) {
          report.problem(backend.name() + ": " + e.getMessage(), "");
        }
      }
    }
  }

  private void examine(Backend backend, Settings settings, boolean required)
      throws IOException, InterruptedException {
    String name = backend.name();
    Optional<String> missing = backend.whyUnavailable(settings);
    if (missing.isPresent() && required) {
      report.problem(name + " cannot run here: " + missing.get(), "");
    } else if (missing.isPresent()) {
      report.note(name + " cannot run here: " + missing.get(), "");
    } else {
      List<String> facts = backend.describe(settings);
      LaunchOptions launch = options.launch(name);
      if (Launcher.runBuiltIn(launch, SelfTest.class, List.of()) == 0) {
        report.ok(name + " passed a self-test with -np " + launch.localRanks());
      } else {
        report.problem(name + " failed its self-test", "see the ranks' errors above");
      }
      facts.forEach(report::detail);
    }
  }
}
