package io.ccl.cli.bench;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.cli.support.Commands;
import io.ccl.cli.support.OutputFiles;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

/** One rank of {@code ccl bench}. */
public final class BenchRank implements Callable<Integer> {
  @Mixin private BenchOptions options = new BenchOptions();

  /** Takes the arguments of {@code ccl bench}. */
  public static void main(String[] args) {
    System.exit(Commands.configure(new CommandLine(new BenchRank())).execute(args));
  }

  @Override
  public Integer call() {
    Results results;
    try (Communicator world = Ccl.join()) {
      boolean reports = world.rank() == 0;
      results = Benchmark.run(world, options, reports ? System.out::println : _ -> {});
      if (!reports) {
        return 0;
      }
    }
    if (options.json != null) {
      OutputFiles.write(options.json, results.json());
    }
    if (options.html != null) {
      OutputFiles.write(options.html, HtmlReport.of(results));
    }
    return results.countWrong() == 0 ? 0 : 1;
  }
}
