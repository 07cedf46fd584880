package io.ccl.cli.bench;

import io.ccl.cli.launch.LaunchOptions;
import io.ccl.cli.support.UsageException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The flags of nccl-tests that have no effect here. Each is accepted only with the values that
 * describe what ccl does anyway. Any other value is refused, with a hint at what to use.
 */
final class NcclTestsFlags {
  @Option(
      names = {"-t", "--nthreads"},
      hidden = true)
  int threads = 1;

  @Option(
      names = {"-g", "--ngpus"},
      hidden = true)
  int gpus = 1;

  @Option(
      names = {"-m", "--agg_iters"},
      hidden = true)
  String aggregated = "1";

  @Option(names = "--output_file", hidden = true)
  @Nullable String outputFile;

  @Option(
      names = {"-p", "--parallel_init"},
      hidden = true)
  String parallelInit = "0";

  @Option(
      names = {"-N", "--run_cycles"},
      hidden = true)
  String cycles = "1";

  @Option(
      names = {"-z", "--blocking"},
      hidden = true)
  String blocking = "0";

  @Option(
      names = {"-y", "--stream_null"},
      hidden = true)
  String nullStream = "0";

  @Option(
      names = {"-T", "--timeout"},
      hidden = true)
  String timeout = "0";

  @Option(
      names = {"-G", "--cudagraph"},
      hidden = true)
  String graphs = "0";

  @Option(
      names = {"-C", "--report_cputime"},
      hidden = true)
  String cpuTime = "0";

  @Option(
      names = {"-S", "--report_timestamps"},
      hidden = true)
  String timestamps = "0";

  @Option(
      names = {"-R", "--local_register"},
      hidden = true)
  String register = "0";

  @Option(
      names = {"-x", "--cta_policy"},
      hidden = true)
  String ctaPolicy = "0";

  @Option(
      names = {"-D", "--device_implementation"},
      hidden = true)
  String deviceImplementation = "0";

  @Option(
      names = {"-V", "--device_cta_count"},
      hidden = true)
  String ctaCount = "16";

  @Option(names = "-M", hidden = true)
  String memoryReport = "0";

  @Option(
      names = {"-u", "--unalign"},
      hidden = true)
  String unalign = "0";

  @Option(
      names = {"-I", "--per_iter_timing"},
      hidden = true)
  String perCallTiming = "0";

  @Option(
      names = {"-K", "--per_iter_skip"},
      hidden = true)
  String skip = "0";

  void validate(LaunchOptions launch) {
    UsageException.unless(
        threads >= 1 && gpus >= 1, "-t and -g must be 1; -np sets the number of ranks");
    long ranks = (long) threads * gpus;
    UsageException.unless(
        ranks == 1,
        "-t and -g must be 1, since a rank is a process with at most one GPU; use -np "
            + ranks
            + " for "
            + ranks
            + " ranks on this node");
    // In nccl-tests, -J is short for --output_file.
    UsageException.unless(
        outputFile == null
            && launch.jvmFlags().stream().noneMatch(flag -> flag.matches("[^-@].*\\.json")),
        "use --json FILE to write the results; -J is a flag for each rank's JVM");
    only("-m", aggregated, "calls are made one at a time, so use -n for more of them", "1");
    only("-p", parallelInit, "ranks always start in parallel, so leave it out", "0", "1");
    only("-N", cycles, "repeat the command, or raise --batches", "1");
    only(
        "-z",
        blocking,
        "every call is waited for, with no barrier between calls, so leave it out",
        "0",
        "2");
    only("-y", nullStream, "ccl uses a stream of its own, so leave it out", "0");
    only("-T", timeout, "use -J-Dccl.timeout=SECONDS", "0");
    only("-G", graphs, "calls are not captured in CUDA graphs, so leave it out", "0");
    only(
        "-C",
        cpuTime,
        "times are taken on the host, until the result is usable, so leave it out",
        "0");
    only("-S", timestamps, "rows have no timestamps, so leave it out", "0");
    only("-R", register, "use --memory to choose the kind of buffer", "0");
    only("-x", ctaPolicy, "set NCCL_CTA_POLICY for the nccl backend", "0");
    only(
        "-D",
        deviceImplementation,
        "leave it out, or use -J-DNAME=VALUE for a system property",
        "0");
    only("-V", ctaCount, "there are no device implementations, so leave it out", "16");
    only("-M", memoryReport, "there is no memory report, so leave it out", "0");
    only("-u", unalign, "buffers start at their first element, so leave it out", "0");
    only("-I", perCallTiming, "p50 and p99 are of single calls, so leave it out", "0", "1");
    only("-K", skip, "use -w to warm up", "0");
  }

  private static void only(String flag, String value, String remedy, String... taken) {
    UsageException.unless(
        List.of(taken).contains(value),
        flag + " is " + value + ", but takes only " + String.join(" or ", taken) + ": " + remedy);
  }
}
