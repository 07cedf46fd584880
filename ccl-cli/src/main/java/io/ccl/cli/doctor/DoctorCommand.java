package io.ccl.cli.doctor;

import io.ccl.cli.launch.RankCommand;
import io.ccl.cli.support.Commands;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code ccl doctor}. */
@Command(
    description = "Check this machine and the settings, and try each backend.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footer = "%nThe exit status is 1 if there is a problem.")
public final class DoctorCommand implements Callable<Integer> {
  @Mixin private DoctorOptions options = new DoctorOptions();

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  /** Runs the checks in a JVM with the same flags as a rank's, so that they see what it would. */
  @Override
  public Integer call() throws IOException, InterruptedException {
    options.launch("cpu").validate();
    List<String> args = Commands.arguments(spec);
    return RankCommand.builtIn(Doctor.class, List.of(), args).runAlone(options.jvmFlags);
  }
}
