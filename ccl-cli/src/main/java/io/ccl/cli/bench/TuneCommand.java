package io.ccl.cli.bench;

import io.ccl.cli.launch.Launcher;
import io.ccl.cli.support.Commands;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code ccl tune}. */
@Command(
    description = "Time every algorithm here, and write a table of the fastest.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footer = "%nA job with the same number of ranks uses the table if CCL_TUNING_FILE names it.")
public final class TuneCommand implements Callable<Integer> {
  @Mixin private TuneOptions options = new TuneOptions();

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Override
  public Integer call() throws IOException, InterruptedException {
    options.validate();
    return Launcher.runBuiltIn(options.launch, TuneRank.class, Commands.arguments(spec));
  }
}
