package io.ccl.cli.bench;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.cli.launch.LaunchOptions;
import io.ccl.cli.support.OutputFiles;
import io.ccl.cli.support.UsageException;
import io.ccl.spi.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments of {@code ccl tune}, which the launcher checks and each rank reads again. */
final class TuneOptions {
  @Parameters(paramLabel = "OPERATION", description = "The collectives to tune (default: all).")
  List<String> operations = new ArrayList<>();

  @Mixin LaunchOptions launch = new LaunchOptions(2);
  @Mixin Sizes sizes = new Sizes("16M");

  @Option(
      names = "--memory",
      paramLabel = "KIND",
      description = "allocated, native or array, as the job uses (default: ${DEFAULT-VALUE}).")
  String memory = "allocated";

  @Option(
      names = "--rounds",
      paramLabel = "N",
      description =
          "Timings of each algorithm, of which the best counts (default: ${DEFAULT-VALUE}).")
  int rounds = 3;

  @Option(
      names = "--output",
      paramLabel = "FILE",
      description = "Where to write the table (default: ${DEFAULT-VALUE}).")
  Path output = Path.of("ccl-tuning.txt");

  List<Workload<Float>> workloads() {
    Stream<BenchOperation> asked =
        operations.isEmpty()
            ? Stream.of(BenchOperation.values()).filter(each -> each != BenchOperation.SEND_RECEIVE)
            : operations.stream().map(BenchOperation::named).distinct();
    return asked.map(each -> new Workload<>(each, DataType.FLOAT32, ReduceOp.SUM, 0)).toList();
  }

  void validate() {
    launch.validate();
    var _ = List.of(sizes.list(), BufferSource.named(memory));
    UsageException.unless(
        workloads().stream().noneMatch(each -> each.operation() == BenchOperation.SEND_RECEIVE),
        "send_receive has no algorithms to choose from");
    UsageException.unless(
        launch.worldSize() > 1, "tuning needs 2 or more ranks: as many as the job has");
    UsageException.unless(rounds >= 1, "--rounds is " + rounds + ", but must be 1 or more");
    for (String setting : List.of("algorithm", "tuning.file")) {
      UsageException.unless(
          launch.settings().text(setting).isEmpty(),
          "unset " + Settings.variable(setting) + " while tuning");
    }
    if (launch.firstRank() == 0) {
      OutputFiles.checkWritable("--output", output);
    }
  }
}
