import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/**
 * Times a sum of 16 MiB of normally distributed float32 with each compressor, and with none. The
 * calls take turns. {@code benchmarks/slow-link} runs it over a rate-limited link.
 *
 * <pre>./ccl run -np 2 --pin benchmarks/Compression.java</pre>
 */
final class Compression {
  private static final int COUNT = 4 << 20;
  private static final int WARM_UP_SECONDS = 20;
  private static final int CALLS = 9;

  private Compression() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join();
        DeviceBuffer<Float> data = world.allocate(DataType.FLOAT32, COUNT)) {
      List<String> names = new ArrayList<>(List.of("allReduce"));
      List<Runnable> calls = new ArrayList<>(List.of(() -> world.allReduce(data, ReduceOp.SUM)));
      for (Compressor compressor :
          List.of(
              Compressor.bfloat16(),
              Compressor.float16(),
              Compressor.int8(),
              Compressor.float8(),
              Compressor.int4(),
              Compressor.bothPhases(Compressor.int8()),
              Compressor.topK(0.01),
              Compressor.randomK(0.01, 1))) {
        DeviceBuffer<Float> residual = world.allocate(DataType.FLOAT32, COUNT);
        names.add(compressor.name());
        calls.add(() -> world.allReduceCompressed(data, ReduceOp.SUM, compressor, residual));
      }
      compare(world, data, names, calls);
    }
  }

  private static void compare(
      Communicator world, DeviceBuffer<Float> data, List<String> names, List<Runnable> calls) {
    Random random = new Random(world.rank());
    float[] gradient = new float[COUNT];
    for (int i = 0; i < COUNT; i++) {
      gradient[i] = (float) random.nextGaussian();
    }
    long warm = System.nanoTime() + WARM_UP_SECONDS * 1_000_000_000L;
    while (world.allReduce(warm - System.nanoTime(), ReduceOp.MAX) > 0) {
      for (Runnable call : calls) {
        data.write(gradient);
        call.run();
      }
    }
    double[][] millis = new double[calls.size()][CALLS];
    long[] bytesSent = new long[calls.size()];
    for (int round = 0; round < CALLS; round++) {
      for (int call = 0; call < calls.size(); call++) {
        data.write(gradient);
        world.barrier();
        long start = System.nanoTime();
        calls.get(call).run();
        millis[call][round] = (System.nanoTime() - start) / 1e6;
        bytesSent[call] = world.lastStats().bytesSent();
      }
    }
    for (int call = 0; call < calls.size(); call++) {
      world.allReduce(millis[call], ReduceOp.MAX);
      Arrays.sort(millis[call]);
      double median = millis[call][CALLS / 2];
      if (world.rank() == 0) {
        System.out.printf(
            "%-18s %7.1f ms %6.2fx %,11d B sent%n",
            names.get(call), median, millis[0][CALLS / 2] / median, bytesSent[call]);
      }
    }
  }
}
