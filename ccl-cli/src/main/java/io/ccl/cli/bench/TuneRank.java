package io.ccl.cli.bench;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.cli.support.Choices;
import io.ccl.cli.support.Commands;
import io.ccl.cli.support.OutputFiles;
import io.ccl.cli.support.Text;
import io.ccl.cli.support.Version;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

/** One rank of {@code ccl tune}. An algorithm is a setting, so each gets a job of its own. */
public final class TuneRank implements Callable<Integer> {
  static final List<String> ALGORITHMS =
      List.of(
          "ring",
          "direct",
          "one-shot",
          "recursive-doubling",
          "recursive-halving",
          "binomial-tree",
          "pipeline",
          "pairwise",
          "log-step",
          "dissemination",
          "hierarchical");
  private static final String BUILT_IN = "";

  @Mixin private TuneOptions options = new TuneOptions();

  /** Takes the arguments of {@code ccl tune}. */
  public static void main(String[] args) {
    System.exit(Commands.configure(new CommandLine(new TuneRank())).execute(args));
  }

  @Override
  public Integer call() {
    TuningResults results = new TuningResults();
    String about;
    try (Communicator world = Ccl.join()) {
      world.barrier();
      about =
          Text.format(
              "ccl %s, %s backend over %s, %s memory, float32 sums",
              Version.current(),
              world.backend(),
              world.lastStats().transport(),
              Choices.label(BufferSource.named(options.memory)));
      for (int round = 1; round <= options.rounds; round++) {
        if (world.rank() == 0) {
          System.out.println("Round " + round + " of " + options.rounds);
        }
        measure(world, BUILT_IN, results);
        ALGORITHMS.forEach(algorithm -> measure(world, algorithm, results));
      }
      if (world.rank() != 0) {
        return 0;
      }
    }
    System.out.print(results.report());
    OutputFiles.write(options.output, results.table(options.launch.worldSize(), about));
    System.out.println("To use the table, set CCL_TUNING_FILE=" + options.output.toAbsolutePath());
    return 0;
  }

  private void measure(Communicator parent, String algorithm, TuningResults results) {
    CclOptions forced =
        CclOptions.builder()
            .rank(parent.rank())
            .worldSize(parent.size())
            .rendezvous(parent::allGatherBytes)
            .algorithm(algorithm)
            .build();
    BufferSource memory = BufferSource.named(options.memory);
    TimingOptions timingOptions = new TimingOptions();
    timingOptions.batches = 3;
    timingOptions.batchMillis = 3;
    long count = options.sizes.list().getLast() / Float.BYTES;
    try (Communicator world = Ccl.join(forced);
        Arena arena = Arena.ofShared();
        DeviceBuffer<Float> first = memory.make(world, arena, DataType.FLOAT32, count);
        DeviceBuffer<Float> second = memory.make(world, arena, DataType.FLOAT32, count)) {
      Stopwatch stopwatch =
          new Stopwatch(world, timingOptions, memory, arena, options.launch.localRanks());
      for (Workload<Float> workload : options.workloads()) {
        BenchOperation operation = workload.operation();
        List<Loop> loops = new ArrayList<>();
        for (long bytes :
            operation == BenchOperation.BARRIER ? List.of(0L) : options.sizes.list()) {
          BenchCase<Float> call =
              new BenchCase<>(world, workload, operation.usualPlacement(), bytes, first, second);
          if ((call.count > 0 || operation == BenchOperation.BARRIER)
              && runsWith(call, algorithm, stopwatch)) {
            loops.add(new Loop(call, true, false));
          }
        }
        stopwatch.warmUp(loops.subList(0, Math.min(1, loops.size())));
        for (Loop loop : loops) {
          Stopwatch.Timing timing = stopwatch.time(loop);
          results.record(
              operation,
              loop.call().count * Float.BYTES,
              timing.algorithm(),
              timing.seconds(),
              algorithm.equals(BUILT_IN));
        }
      }
    }
  }

  /** Checks one call, and returns whether the algorithm ran it, rather than a fallback. */
  private static boolean runsWith(BenchCase<?> call, String algorithm, Stopwatch stopwatch) {
    new BenchOracle(call).prepare();
    call.call();
    String ran = call.world.lastStats().algorithm();
    boolean fellBack = !algorithm.equals(BUILT_IN) && !algorithm.equals(ran);
    double[] worst =
        stopwatch.combine(
            ReduceOp.MAX, (double) new BenchOracle(call).countWrong(), fellBack ? 1 : 0);
    if (worst[0] > 0) {
      throw new CclException(ran + " gave a wrong " + Choices.label(call.operation));
    }
    return worst[1] == 0;
  }
}
