package io.ccl.cli.run;

import io.ccl.CclOptions;
import io.ccl.cli.launch.ElasticOptions;
import io.ccl.cli.launch.LaunchOptions;
import io.ccl.cli.launch.LaunchPolicy;
import io.ccl.cli.launch.Launcher;
import io.ccl.cli.launch.RankCommand;
import io.ccl.cli.support.UsageException;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Stack;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code ccl run}. */
@Command(
    description = "Start a program's ranks as processes.",
    sortOptions = false,
    customSynopsis = {
      "ccl run [OPTIONS] Program.java [ARGS...]",
      "       ccl run [OPTIONS] -cp PATH MainClass [ARGS...]",
      "       ccl run [OPTIONS] -jar FILE [ARGS...]",
      "       ccl run [OPTIONS] -p PATH -m MODULE[/MainClass] [ARGS...]"
    },
    footer = "%nRank 0 reads standard input. The exit status is that of the first rank to fail.")
public final class RunCommand implements Callable<Integer> {
  @Mixin private LaunchOptions launch = new LaunchOptions(1);

  @Option(
      names = {"-p", "--module-path"},
      paramLabel = "PATH",
      description = "The program's module path, for -m.")
  private @Nullable String modulePath;

  @Option(
      names = "-jar",
      paramLabel = "FILE",
      parameterConsumer = Rest.class,
      description = "Run a jar's Main-Class.")
  private List<String> jar = new ArrayList<>();

  @Option(
      names = {"-m", "--module"},
      paramLabel = "MODULE[/CLASS]",
      parameterConsumer = Rest.class,
      description = "Run a module's main class.")
  private List<String> module = new ArrayList<>();

  @Option(
      names = "--keep-going",
      description = "Let the other ranks go on when one fails, and succeed if any rank does.")
  private boolean keepGoing;

  @Option(
      names = "--max-restarts",
      paramLabel = "N",
      description = "Start all ranks again after a failure, up to N times (default: 0).")
  private int maxRestarts;

  @Mixin private ElasticOptions elastic = new ElasticOptions();

  @Option(
      names = "--grace",
      paramLabel = "TIME",
      description = "The time that ranks get between SIGTERM and SIGKILL (default: 30s).")
  private @Nullable String grace;

  @Option(names = "--no-prefix", description = "Do not put the rank before lines of output.")
  private boolean noPrefix;

  @Parameters(hidden = true)
  private List<String> words = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    UsageException.unless(
        maxRestarts >= 0, "--max-restarts is " + maxRestarts + ", but must be 0 or more");
    LaunchPolicy policy = new LaunchPolicy(keepGoing, maxRestarts, !noPrefix, grace());
    List<String> target = !jar.isEmpty() ? jar : !module.isEmpty() ? module : words;
    UsageException.unless(!target.isEmpty(), "name a program, as in: ccl run -np 4 Program.java");
    UsageException.unless(
        (modulePath == null) == module.isEmpty(), "-p PATH and -m MODULE go together, -p first");
    String name = target.getFirst();
    if (launch.localRanks() == 1 && target.contains("-np")) {
      System.err.println("ccl: starting one rank; an -np after the program is the program's own");
    }
    Programs programs = new Programs(launch.classPath(), target.subList(1, target.size()));
    try (Launcher launcher =
        new Launcher(launch, elastic, programs.bringsBackend(jar, modulePath))) {
      RankCommand program;
      if (modulePath != null) {
        program = programs.module(modulePath, name);
      } else if (!jar.isEmpty()) {
        program = programs.jar(Path.of(name));
      } else if (name.endsWith(".java")) {
        program = programs.source(Path.of(name), launcher.newDirectory("classes"));
      } else {
        program = programs.mainClass(name);
      }
      return launcher.run(program, policy);
    }
  }

  /** Parses {@code --grace} with the syntax of settings. */
  private Duration grace() {
    if (grace == null) {
      return LaunchPolicy.DEFAULT_GRACE;
    }
    if (grace.strip().matches("0+(ms|s|m|h)?")) {
      return Duration.ZERO;
    }
    String mistake = "--grace is \"" + grace + "\", but takes a time such as 0, 30, 500ms or 2m";
    UsageException.unless(!grace.isBlank(), mistake);
    try {
      CclOptions options = CclOptions.builder().setting("grace", grace).build();
      return Settings.of(options, Map.of(), Map.of()).duration("grace", LaunchPolicy.DEFAULT_GRACE);
    } catch (IllegalArgumentException unreadable) {
      throw new UsageException(mistake);
    }
  }

  /** As with {@code java}, all that follows the jar or module belongs to the program. */
  static final class Rest implements IParameterConsumer {
    @Override
    @SuppressWarnings("JdkObsolete") // picocli's signature.
    public void consumeParameters(Stack<String> args, ArgSpec option, CommandSpec command) {
      option.setValue(new ArrayList<>(args.reversed()));
      args.clear();
    }
  }
}
