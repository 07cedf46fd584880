package io.ccl.cli.probe;

import io.ccl.cli.launch.Launcher;
import io.ccl.cli.support.Commands;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code ccl probe}. */
@Command(
    description = "Measure the latency and bandwidth between every two hosts.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footer =
        "%nStart it on each host, as ccl run. A job uses the table if CCL_LINKS_FILE names it.")
public final class ProbeCommand implements Callable<Integer> {
  @Mixin private ProbeOptions options = new ProbeOptions();

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Override
  public Integer call() throws IOException, InterruptedException {
    options.validate();
    return Launcher.runBuiltIn(options.launch, ProbeRank.class, Commands.arguments(spec));
  }
}
