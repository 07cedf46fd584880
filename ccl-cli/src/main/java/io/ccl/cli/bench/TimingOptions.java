package io.ccl.cli.bench;

import io.ccl.cli.support.UsageException;
import picocli.CommandLine.Option;

/** The flags that say how a size is timed. */
final class TimingOptions {
  static final int AUTOMATIC = -1;

  @Option(
      names = {"-n", "--iters"},
      paramLabel = "N",
      description = "Calls in a batch (default: as many as fill --batch-ms).")
  int calls = AUTOMATIC;

  @Option(
      names = {"-w", "--warmup_iters"},
      paramLabel = "N",
      description = "Calls before each size is timed (default: until the JIT is quiet).")
  int warmUpCalls = AUTOMATIC;

  @Option(
      names = "--batches",
      paramLabel = "N",
      description = "Batches, of which the median is reported (default: ${DEFAULT-VALUE}).")
  int batches = 9;

  @Option(
      names = "--batch-ms",
      paramLabel = "MS",
      description = "The length of a batch (default: ${DEFAULT-VALUE}).")
  int batchMillis = 20;

  @Option(
      names = {"-a", "--average"},
      paramLabel = "N",
      description =
          "The time to report: 0 rank 0's, 1 the mean over ranks, 2 the fastest rank's, 3 the"
              + " slowest rank's (default: ${DEFAULT-VALUE}).")
  int average = 3;

  Average average() {
    return Average.numbered(average);
  }

  void validate() {
    var _ = average();
    UsageException.unless(
        calls >= 1 || calls == AUTOMATIC, "-n is " + calls + ", but must be 1 or more");
    UsageException.unless(
        warmUpCalls >= AUTOMATIC, "-w is " + warmUpCalls + ", but must be 0 or more");
    UsageException.unless(
        batches >= 1 && batches <= 10_000, "--batches is " + batches + ", but takes 1 to 10000");
    UsageException.unless(
        batchMillis >= 1, "--batch-ms is " + batchMillis + ", but must be 1 or more");
  }
}
