package io.ccl.cli;

import io.ccl.cli.bench.BenchCommand;
import io.ccl.cli.bench.TuneCommand;
import io.ccl.cli.doctor.DoctorCommand;
import io.ccl.cli.probe.ProbeCommand;
import io.ccl.cli.run.RunCommand;
import io.ccl.cli.status.StatusCommand;
import io.ccl.cli.support.Commands;
import io.ccl.cli.support.Version;
import io.ccl.cli.trace.TraceCommand;
import java.util.LinkedHashMap;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** The {@code ccl} command. */
@Command(
    name = "ccl",
    description = "Starts, measures and diagnoses ccl jobs.",
    synopsisSubcommandLabel = "COMMAND",
    versionProvider = Main.class)
@SuppressWarnings({"NullAway.Init", "UnusedVariable"}) // picocli sets and reads the fields.
public final class Main implements Runnable, CommandLine.IVersionProvider {
  @Spec private CommandSpec spec;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  private boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  private boolean version;

  /** Runs a command and exits with its status. */
  public static void main(String[] args) {
    Commands.exit(commandLine(args).execute(args));
  }

  static CommandLine commandLine(String... args) {
    Map<String, Class<?>> commands = new LinkedHashMap<>();
    commands.put("run", RunCommand.class);
    commands.put("bench", BenchCommand.class);
    commands.put("tune", TuneCommand.class);
    commands.put("probe", ProbeCommand.class);
    commands.put("doctor", DoctorCommand.class);
    commands.put("status", StatusCommand.class);
    commands.put("trace", TraceCommand.class);
    // Reflecting on the other commands would only delay this one.
    if (args.length > 0 && commands.containsKey(args[0])) {
      commands = Map.of(args[0], commands.get(args[0]));
    }
    CommandLine ccl = new CommandLine(new Main());
    commands.forEach(
        (name, type) ->
            ccl.addSubcommand(
                name, new CommandLine(type).setStopAtPositional(type == RunCommand.class)));
    return Commands.configure(ccl);
  }

  @Override
  public void run() {
    spec.commandLine().usage(spec.commandLine().getOut());
  }

  @Override
  public String[] getVersion() {
    return new String[] {"ccl " + Version.current()};
  }
}
