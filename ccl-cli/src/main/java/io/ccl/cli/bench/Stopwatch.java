package io.ccl.cli.bench;

import com.sun.management.ThreadMXBean;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;

/**
 * Times loops on all ranks together. Every decision is made from figures that all ranks share, so
 * that they make the same calls.
 */
final class Stopwatch {
  /**
   * A timed loop.
   *
   * @param seconds the median over batches of the mean time per call, combined as {@code -a} says
   * @param garbage the median over batches of the most bytes that a rank allocated per call
   */
  record Timing(double seconds, double garbage, int callsPerBatch, String algorithm) {}

  /** Percentiles of the slowest rank's time for single calls, in seconds. */
  record Percentiles(double p50, double p99, int samples) {}

  /** All but {@code ownSecondsPerCall} are the greatest over all ranks. */
  private record Batch(
      double secondsPerCall,
      double garbage,
      boolean compiling,
      double clock,
      double ownSecondsPerCall) {}

  private static final int MAX_SAMPLES = 20_000;
  private static final int SAMPLING_RETRIES = 10;
  private static final int MAX_CALLS = 1 << 24;
  private static final double WARM_BATCH_SECONDS = 0.005;
  private static final double SWEEP_SECONDS = 4;
  private static final double SETTLE_SECONDS = 1;
  private static final double QUIET_SECONDS = 0.02;

  /** Longer, since ccl has the JIT compile a kernel only after the kernel has done some work. */
  private static final double SWEEP_QUIET_SECONDS = 0.5;

  private final Communicator world;
  private final TimingOptions timingOptions;
  private final DeviceBuffer<Double> shared;
  private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private final JitWatch jit = new JitWatch();
  private final long createdAt = System.nanoTime();
  private final double warmUpScale;
  private String algorithm = "";

  /** The stopwatch's own collectives use the memory kind under test, so the JIT sees no other. */
  Stopwatch(
      Communicator world,
      TimingOptions timingOptions,
      BufferSource memory,
      Arena arena,
      int localRanks) {
    this.world = world;
    this.timingOptions = timingOptions;
    this.shared = memory.make(world, arena, DataType.FLOAT64, MAX_SAMPLES);
    double ranksPerCore = (double) localRanks / Runtime.getRuntime().availableProcessors();
    this.warmUpScale = Math.max(1, combine(ReduceOp.MAX, ranksPerCore)[0]);
  }

  /** Runs the loops one after another, repeatedly, until the JIT is idle or time is up. */
  void warmUp(List<Loop> loops) {
    if (timingOptions.warmUpCalls != TimingOptions.AUTOMATIC || loops.isEmpty()) {
      return;
    }
    int[] calls = new int[loops.size()];
    Arrays.fill(calls, 1);
    double deadline = Double.NaN;
    double lastCompiling = 0;
    Batch batch;
    do {
      int i = 0;
      do {
        batch = batch(loops.get(i), calls[i], i == calls.length - 1);
        calls[i] = grow(calls[i], WARM_BATCH_SECONDS, batch);
      } while (++i < calls.length);
      if (Double.isNaN(deadline)) {
        deadline = batch.clock() + SWEEP_SECONDS * warmUpScale;
        lastCompiling = batch.clock();
      }
      lastCompiling = batch.compiling() ? batch.clock() : lastCompiling;
    } while (batch.clock() < Math.min(deadline, lastCompiling + SWEEP_QUIET_SECONDS));
  }

  Timing time(Loop loop) {
    double estimate = settle(loop);
    int calls = timingOptions.calls;
    if (calls == TimingOptions.AUTOMATIC) {
      calls = Math.clamp((long) (timingOptions.batchMillis / 1e3 / estimate), 1, MAX_CALLS);
    }
    Average average = timingOptions.average();
    double[] seconds = new double[timingOptions.batches];
    double[] garbage = new double[timingOptions.batches];
    for (int i = 0; i < seconds.length; i++) {
      Batch batch = batch(loop, calls, false);
      seconds[i] = average.contribution(world.rank(), batch.ownSecondsPerCall());
      garbage[i] = batch.garbage();
    }
    combine(average.op, seconds);
    return new Timing(percentile(seconds, 50), percentile(garbage, 50), calls, algorithm);
  }

  /** Times as many single calls as the timing made, within a limit. */
  Percentiles percentiles(Loop loop, Timing timing) {
    long samples = Math.min(MAX_SAMPLES, (long) timing.callsPerBatch() * timingOptions.batches);
    double[] nanos = new double[(int) samples];
    // The JIT compiles the sampling loop separately from the timing loop, so warm it up too.
    int retries =
        timingOptions.warmUpCalls == TimingOptions.AUTOMATIC && samples >= 1000
            ? SAMPLING_RETRIES
            : 0;
    do {
      jit.wasActive();
      loop.reset();
      world.barrier();
      loop.sample(nanos);
    } while (retries-- > 0 && combine(ReduceOp.MAX, jit.wasActive() ? 1 : 0)[0] > 0);
    combine(ReduceOp.MAX, nanos);
    return new Percentiles(percentile(nanos, 50) / 1e9, percentile(nanos, 99) / 1e9, nanos.length);
  }

  /** Reduces figures over all ranks, in place. */
  double[] combine(ReduceOp op, double... figures) {
    DeviceBuffer<Double> slice = shared.slice(0, figures.length);
    slice.write(figures);
    world.allReduce(slice, op);
    slice.read(figures);
    return figures;
  }

  /** Returns a percentile by the nearest-rank method. It sorts the array. */
  static double percentile(double[] values, int percent) {
    Arrays.sort(values);
    return values[(int) Math.ceilDiv((long) values.length * percent, 100) - 1];
  }

  /** Warms up one size, which may take new branches, and returns its rough time per call. */
  private double settle(Loop loop) {
    if (timingOptions.warmUpCalls != TimingOptions.AUTOMATIC) {
      boolean needless =
          timingOptions.warmUpCalls == 0 && timingOptions.calls != TimingOptions.AUTOMATIC;
      return needless
          ? 0
          : batch(loop, Math.max(1, timingOptions.warmUpCalls), false).secondsPerCall();
    }
    int calls = 1;
    Batch batch = batch(loop, calls, true);
    double deadline = batch.clock() + SETTLE_SECONDS * warmUpScale;
    double lastCompiling = batch.clock();
    do {
      calls = grow(calls, WARM_BATCH_SECONDS, batch);
      batch = batch(loop, calls, true);
      lastCompiling = batch.compiling() ? batch.clock() : lastCompiling;
    } while (batch.clock() < Math.min(deadline, lastCompiling + QUIET_SECONDS));
    return batch.secondsPerCall();
  }

  private static int grow(int calls, double seconds, Batch last) {
    return Math.clamp((long) (seconds / last.secondsPerCall()), 1, Math.min(MAX_CALLS, 16 * calls));
  }

  private Batch batch(Loop loop, int calls, boolean watchJit) {
    loop.reset();
    long allocated = threads.getCurrentThreadAllocatedBytes();
    world.barrier();
    long start = System.nanoTime();
    loop.repeat(calls);
    long end = System.nanoTime();
    allocated = threads.getCurrentThreadAllocatedBytes() - allocated;
    boolean collective = loop.call().operation != BenchOperation.SEND_RECEIVE;
    algorithm = collective ? world.lastStats().algorithm() : "-";
    double seconds = (end - start + 1) / 1e9 / calls;
    double[] worst =
        combine(
            ReduceOp.MAX,
            seconds,
            (double) allocated / calls,
            watchJit && jit.wasActive() ? 1 : 0,
            (end - createdAt) / 1e9);
    return new Batch(worst[0], worst[1], worst[2] > 0, worst[3], seconds);
  }
}
