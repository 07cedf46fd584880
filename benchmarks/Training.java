import com.sun.management.ThreadMXBean;
import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Measures what data-parallel training relies on. Cases that are compared run alternately, and a
 * figure is the median over the rounds of the slowest rank's time.
 *
 * <pre>./ccl run -np 2 benchmarks/Training.java [buckets] [overlap] [garbage]</pre>
 */
public final class Training {
  private static final int FLOATS_IN_16_MIB = 4 << 20;
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  private final Communicator world;
  private long sink;

  private Training(Communicator world) {
    this.world = world;
  }

  public static void main(String[] args) {
    try (Communicator world = Ccl.join()) {
      Training bench = new Training(world);
      for (String part :
          args.length > 0 ? List.of(args) : List.of("buckets", "overlap", "garbage")) {
        switch (part) {
          case "buckets" -> bench.buckets();
          case "overlap" -> bench.overlap();
          case "garbage" -> bench.garbage();
          default ->
              throw new IllegalArgumentException(part + " is not buckets, overlap or garbage");
        }
      }
    }
  }

  private void buckets() {
    print("1,000 float32 buffers of 1 KiB: us one by one, us bucketed, ratio");
    for (boolean allocated : new boolean[] {true, false}) {
      List<DeviceBuffer<Float>> buffers =
          Stream.generate(
                  () ->
                      allocated
                          ? world.allocate(DataType.FLOAT32, 256)
                          : DeviceBuffer.wrap(new float[256]))
              .limit(1000)
              .toList();
      float[] values = gaussian(256);
      double[] micros =
          medians(
              1000,
              () -> buffers.forEach(buffer -> buffer.write(values)),
              () -> buffers.forEach(buffer -> world.allReduce(buffer, ReduceOp.SUM)),
              () -> world.allReduceBucketed(buffers, ReduceOp.SUM));
      print(
          "  %-10s %8.0f %8.0f %6.1fx",
          allocated ? "allocated" : "float[]", micros[0], micros[1], micros[0] / micros[1]);
      buffers.forEach(DeviceBuffer::close);
    }
  }

  /** Sleep stands for work that leaves the cores free, as a GPU's does; arithmetic takes one. */
  private void overlap() {
    print("16 MiB all-reduce beside other work: us alone, work, both, share of the call hidden");
    try (DeviceBuffer<Float> data = world.allocate(DataType.FLOAT32, FLOATS_IN_16_MIB)) {
      float[] values = gaussian(FLOATS_IN_16_MIB);
      for (boolean sleeps : new boolean[] {true, false}) {
        Runnable work = sleeps ? () -> LockSupport.parkNanos(10_000_000) : this::arithmetic;
        double[] micros =
            medians(
                60,
                () -> data.write(values),
                () -> world.allReduce(data, ReduceOp.SUM),
                work,
                () -> {
                  Request request = world.async().allReduce(data, ReduceOp.SUM);
                  work.run();
                  request.await();
                });
        double hidden = 100 * (micros[0] + micros[1] - micros[2]) / micros[0];
        print(
            "  %-10s %8.0f %8.0f %8.0f %5.0f%%",
            sleeps ? "sleep" : "arithmetic", micros[0], micros[1], micros[2], hidden);
      }
    }
  }

  private void garbage() {
    print("heap bytes allocated a call, in the best of 8 turns");
    List<DeviceBuffer<Float>> buffers =
        Stream.generate(() -> world.allocate(DataType.FLOAT32, 1001)).limit(8).toList();
    DeviceBuffer<Float> data = buffers.get(0);
    DeviceBuffer<Long> locations = world.allocate(DataType.INT64, 1001);
    long[] counts = world.shardCounts(1001);
    DeviceBuffer<Float> shard = world.allocate(DataType.FLOAT32, counts[world.rank()]);
    DeviceBuffer<Float> residual = buffers.get(1);
    Compressor topK = Compressor.topK(0.01);
    garbage("scalar", () -> world.allReduce(1.0, ReduceOp.SUM));
    garbage("with counts", () -> world.allGather(shard, data, counts));
    garbage("with location", () -> world.allReduceWithLocation(data, locations, ReduceOp.MAX));
    garbage("bucketed", () -> world.allReduceBucketed(buffers, ReduceOp.SUM));
    garbage("sharded", () -> world.allReduceSharded(data, ReduceOp.SUM));
    garbage("compressed", () -> world.allReduceCompressed(data, ReduceOp.SUM, topK, residual));
  }

  private void garbage(String name, Runnable call) {
    int calls = 20_000;
    long bytes = Long.MAX_VALUE;
    for (int round = 0; round < 8; round++) {
      long before = THREADS.getCurrentThreadAllocatedBytes();
      for (int i = 0; i < calls; i++) {
        call.run();
      }
      bytes = Math.min(bytes, THREADS.getCurrentThreadAllocatedBytes() - before);
    }
    print("  %-14s %6.1f", name, (double) bytes / calls);
  }

  /** Warms up with as many rounds as it times. The reset is not timed. */
  private double[] medians(int rounds, Runnable reset, Runnable... cases) {
    double[][] micros = new double[cases.length][rounds];
    for (int round = -rounds; round < rounds; round++) {
      for (int each = 0; each < cases.length; each++) {
        reset.run();
        world.barrier();
        long start = System.nanoTime();
        cases[each].run();
        micros[each][Math.max(0, round)] = (System.nanoTime() - start) / 1e3;
      }
    }
    double[] medians = new double[cases.length];
    for (int each = 0; each < cases.length; each++) {
      world.allReduce(micros[each], ReduceOp.MAX);
      Arrays.sort(micros[each]);
      medians[each] = micros[each][rounds / 2];
    }
    return medians;
  }

  private void arithmetic() {
    long state = sink;
    for (int i = 0; i < 5_000_000; i++) {
      state = (state ^ state >>> 31) * 0x9e3779b97f4a7c15L + 1;
    }
    sink = state;
  }

  private float[] gaussian(int count) {
    Random random = new Random(world.rank());
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }

  private void print(String format, Object... values) {
    if (world.rank() == 0) {
      System.out.println(format.formatted(values));
    }
  }
}
