package io.ccl.cli.bench;

import io.ccl.cli.launch.Launcher;
import io.ccl.cli.support.Commands;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code ccl bench}. */
@Command(
    description = "Time a collective over a range of sizes, and check its results.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footer =
        "%nA time is the median over batches of the slowest rank's mean time per call; nccl-tests"
            + " averages over ranks, as -a 1 does. Its other flags, such as -g 1, are taken or say"
            + " what to use.")
public final class BenchCommand implements Callable<Integer> {
  @Mixin private BenchOptions options = new BenchOptions();

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Override
  public Integer call() throws IOException, InterruptedException {
    options.validate();
    return Launcher.runBuiltIn(options.launch, BenchRank.class, Commands.arguments(spec));
  }
}
