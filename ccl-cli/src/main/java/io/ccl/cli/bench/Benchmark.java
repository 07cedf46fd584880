package io.ccl.cli.bench;

import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.cli.bench.Results.Figures;
import io.ccl.cli.bench.Results.Row;
import io.ccl.cli.bench.Results.Setup;
import io.ccl.cli.support.Choices;
import io.ccl.cli.support.Version;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/** One rank's part in measuring every workload at every size. All ranks get the same results. */
final class Benchmark {
  /** Larger calls take the same paths, and would only make the first warm-up slow. */
  private static final long LARGEST_WARM_UP = 2 << 20;

  private static final int MOST_WARM_UP_SIZES = 16;

  private final Communicator world;
  private final BenchOptions options;
  private final Stopwatch stopwatch;

  private Benchmark(Communicator world, BenchOptions options, Arena arena) {
    this.world = world;
    this.options = options;
    this.stopwatch =
        new Stopwatch(
            world, options.timingOptions, options.memory(), arena, options.launch.localRanks());
  }

  static Results run(Communicator world, BenchOptions options, Consumer<String> output) {
    if (options.usedJvm) {
      ProfilePollution.everything(world);
    }
    try (Arena arena = Arena.ofShared()) {
      Benchmark benchmark = new Benchmark(world, options, arena);
      Setup setup = benchmark.setup();
      output.accept(Table.header(setup));
      List<Row> rows = new ArrayList<>();
      for (Workload<?> workload : options.workloads()) {
        benchmark.sweep(
            workload,
            row -> {
              rows.add(row);
              output.accept(Table.row(row));
            });
      }
      Results results = new Results(setup, rows);
      output.accept(Table.footer(results, options.checks > 0));
      return results;
    }
  }

  private Setup setup() {
    world.barrier();
    return new Setup(
        Choices.label(options.operation()),
        world.size(),
        world.backend(),
        world.lastStats().transport(),
        Choices.label(options.memory()),
        !options.constantInputs || options.rewriteInputs,
        options.rewriteInputs,
        options.usedJvm,
        options.timingOptions.batches,
        options.timingOptions.average(),
        Version.current(),
        Runtime.version().toString(),
        System.getProperty("os.name") + " " + System.getProperty("os.arch"),
        Runtime.getRuntime().availableProcessors());
  }

  private <T> void sweep(Workload<T> workload, Consumer<Row> rows) {
    List<Long> sizes = options.sizes();
    List<BufferPlacement> placements = options.placements();
    long count = sizes.getLast() / workload.type().byteSize();
    long secondCount = placements.contains(BufferPlacement.OUT_OF_PLACE) ? count : 0;
    try (Arena arena = Arena.ofShared();
        DeviceBuffer<T> first = options.memory().make(world, arena, workload.type(), count);
        DeviceBuffer<T> second =
            options.memory().make(world, arena, workload.type(), secondCount)) {
      BiFunction<BufferPlacement, Long, Loop> loops =
          (placement, bytes) ->
              new Loop(
                  new BenchCase<>(world, workload, placement, bytes, first, second),
                  !options.constantInputs,
                  options.rewriteInputs);
      List<Loop> warm = new ArrayList<>();
      for (long bytes : warmUpSizes(sizes)) {
        placements.forEach(placement -> warm.add(loops.apply(placement, bytes)));
      }
      stopwatch.warmUp(warm);
      for (long bytes : sizes) {
        rows.accept(row(placements.stream().map(each -> loops.apply(each, bytes)).toList()));
      }
    }
  }

  private static List<Long> warmUpSizes(List<Long> sizes) {
    List<Long> capped = sizes.stream().map(s -> Math.min(s, LARGEST_WARM_UP)).distinct().toList();
    List<Long> chosen = new ArrayList<>();
    for (int i = 0; i < capped.size(); i += Math.ceilDiv(capped.size(), MOST_WARM_UP_SIZES)) {
      chosen.add(capped.get(i));
    }
    return chosen;
  }

  private Row row(List<Loop> loops) {
    Map<BufferPlacement, Figures> figures = new EnumMap<>(BufferPlacement.class);
    loops.forEach(loop -> figures.put(loop.call().placement, measure(loop)));
    BenchCase<?> call = loops.getFirst().call();
    return new Row(
        call.bytes(),
        call.count,
        call.operation == BenchOperation.BARRIER ? "none" : call.in.type().name(),
        call.operation.reduces() ? Choices.label(call.op) : null,
        call.operation.isRooted() ? call.root : null,
        figures.get(BufferPlacement.OUT_OF_PLACE),
        figures.get(BufferPlacement.IN_PLACE));
  }

  /** The check comes last, so that it sees the compiled code that was timed. */
  private Figures measure(Loop loop) {
    BenchCase<?> call = loop.call();
    Stopwatch.Timing timing = stopwatch.time(loop);
    Stopwatch.Percentiles percentiles =
        options.noPercentiles ? null : stopwatch.percentiles(loop, timing);
    long wrong = 0;
    for (int i = 0; i < options.checks; i++) {
      wrong += (long) stopwatch.combine(ReduceOp.SUM, (double) new BenchOracle(call).check())[0];
    }
    double bandwidth = call.bytes() / timing.seconds() / 1e9;
    return new Figures(
        timing.seconds() * 1e6,
        bandwidth,
        bandwidth * call.operation.busFactor(world.size()),
        options.checks == 0 ? null : wrong,
        percentiles == null ? null : percentiles.p50() * 1e6,
        percentiles == null ? null : percentiles.p99() * 1e6,
        percentiles == null ? 0 : percentiles.samples(),
        timing.callsPerBatch(),
        timing.garbage(),
        timing.algorithm());
  }
}
