package io.ccl.cli.bench;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.cli.launch.LaunchOptions;
import io.ccl.cli.support.Choices;
import io.ccl.cli.support.OutputFiles;
import io.ccl.cli.support.UsageException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments of {@code ccl bench}, which the launcher checks and each rank reads again. */
final class BenchOptions {
  private static final Map<String, DataType<?>> TYPE_ALIASES =
      Map.of(
          "half", DataType.FLOAT16,
          "float", DataType.FLOAT32,
          "double", DataType.FLOAT64,
          "int", DataType.INT32,
          "long", DataType.INT64);

  @Parameters(
      paramLabel = "OPERATION",
      description =
          "all_reduce, broadcast, reduce, all_gather, reduce_scatter, all_to_all, gather, scatter,"
              + " scan, exclusive_scan, send_receive or barrier.")
  String operation = "";

  @Mixin LaunchOptions launch = new LaunchOptions(2);
  @Mixin Sizes sizes = new Sizes("128M");

  @Option(
      names = {"-d", "--datatype"},
      paramLabel = "TYPE",
      description = "The element type, a list of them, or all (default: ${DEFAULT-VALUE}).")
  String types = "float32";

  @Option(
      names = {"-o", "--op"},
      paramLabel = "OP",
      description = "The operator, a list of them, or all (default: ${DEFAULT-VALUE}).")
  String ops = "sum";

  @Option(
      names = {"-r", "--root"},
      paramLabel = "RANK",
      description = "The root, or all (default: 0).")
  String root = "0";

  @Option(
      names = {"-c", "--check"},
      paramLabel = "N",
      description = "Calls to check after each timing; 0 for none (default: ${DEFAULT-VALUE}).")
  int checks = 1;

  @Mixin TimingOptions timingOptions = new TimingOptions();
  @Mixin NcclTestsFlags ncclTests = new NcclTestsFlags();

  @Option(
      names = "--memory",
      paramLabel = "KIND",
      description = "allocated, native or array (default: ${DEFAULT-VALUE}).")
  String memory = "allocated";

  @Option(
      names = "--placement",
      paramLabel = "WHICH",
      description = "in-place, out-of-place or all (default: ${DEFAULT-VALUE}).")
  String placement = "all";

  @Option(
      names = "--constant-inputs",
      description = "Do not change inputs between calls, as in nccl-tests.")
  boolean constantInputs;

  @Option(
      names = "--rewrite-inputs",
      description = "Write inputs before each call even if the call itself changes them.")
  boolean rewriteInputs;

  @Option(names = "--no-percentiles", description = "Skip the pass that gives p50 and p99.")
  boolean noPercentiles;

  @Option(
      names = "--used-jvm",
      description = "First use every type, operator and kind of memory, as a large program might.")
  boolean usedJvm;

  @Option(names = "--json", paramLabel = "FILE", description = "Also write the results as JSON.")
  @Nullable Path json;

  @Option(names = "--html", paramLabel = "FILE", description = "Also write a report with plots.")
  @Nullable Path html;

  BenchOperation operation() {
    return BenchOperation.named(operation);
  }

  BufferSource memory() {
    return BufferSource.named(memory);
  }

  List<Long> sizes() {
    return operation() == BenchOperation.BARRIER ? List.of(0L) : sizes.list();
  }

  List<BufferPlacement> placements() {
    List<BufferPlacement> asked =
        several("placement", placement, List.of(BufferPlacement.values()), Map.of());
    List<BufferPlacement> possible = asked.stream().filter(operation()::has).sorted().toList();
    UsageException.unless(!possible.isEmpty(), operation + " has no " + placement + " form");
    return possible;
  }

  /** Returns each combination of the types, operators and roots asked for that makes sense. */
  List<Workload<?>> workloads() {
    BenchOperation kind = operation();
    List<ReduceOp> operators =
        several("operator", ops, ReduceOp.values(), Map.of("prod", ReduceOp.PRODUCT));
    List<Integer> roots = roots();
    List<Workload<?>> workloads = new ArrayList<>();
    for (DataType<?> type : several("type", types, BenchElements.TYPES, TYPE_ALIASES)) {
      for (ReduceOp op : kind.reduces() ? operators : List.of(ReduceOp.SUM)) {
        if (kind.accepts(op, type)) {
          roots.forEach(each -> workloads.add(new Workload<>(kind, type, op, each)));
        }
      }
    }
    UsageException.unless(!workloads.isEmpty(), operation + " cannot do " + ops + " on " + types);
    return workloads;
  }

  void validate() {
    launch.validate();
    timingOptions.validate();
    ncclTests.validate(launch);
    var _ = List.of(workloads(), sizes(), placements(), memory());
    UsageException.unless(checks >= 0, "-c is " + checks + ", but must be 0 or more");
    if (launch.firstRank() == 0) {
      OutputFiles.checkWritable("--json", json);
      OutputFiles.checkWritable("--html", html);
    }
  }

  /** As in nccl-tests, -1 also means all roots. */
  private List<Integer> roots() {
    int ranks = launch.worldSize();
    String asked = root.strip();
    if (asked.equalsIgnoreCase("all") || asked.equals("-1")) {
      return IntStream.range(0, operation().isRooted() ? ranks : 1).boxed().toList();
    }
    UsageException.unless(
        asked.matches("\\+?[0-9]{1,9}") && Integer.parseInt(asked) < ranks,
        "-r is " + root + ", but takes 0 to " + (ranks - 1) + ", or all");
    return List.of(Integer.parseInt(asked));
  }

  private static <V> List<V> several(
      String kind, String names, List<V> all, Map<String, V> aliases) {
    if (names.strip().equalsIgnoreCase("all")) {
      return all;
    }
    return Stream.of(names.split(",", -1))
        .map(name -> Choices.named(kind, name, all, aliases))
        .distinct()
        .toList();
  }
}
