import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/**
 * Finds the link speed below which each compressor pays: the bytes that it saves, divided by the
 * time that it adds on a link so fast that bytes cost almost nothing.
 *
 * <pre>./ccl run -np 2 --pin --backend tcp benchmarks/BreakEven.java</pre>
 */
final class BreakEven {
  private static final int COUNT = 4 << 20;
  private static final int WARM_UPS = 15;
  private static final int CALLS = 9;

  private record Cost(double seconds, long bytesSent) {}

  private BreakEven() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join();
        DeviceBuffer<Float> data = world.allocate(DataType.FLOAT32, COUNT)) {
      Random random = new Random(world.rank());
      float[] gradient = new float[COUNT];
      for (int i = 0; i < COUNT; i++) {
        gradient[i] = (float) random.nextGaussian();
      }
      Cost plain = measure(world, data, gradient, () -> world.allReduce(data, ReduceOp.SUM));
      print(world, "allReduce", plain, plain);
      for (Compressor compressor :
          List.of(
              Compressor.bfloat16(),
              Compressor.float16(),
              Compressor.int8(),
              Compressor.topK(0.01),
              Compressor.randomK(0.01, 1))) {
        try (DeviceBuffer<Float> residual = world.allocate(DataType.FLOAT32, COUNT)) {
          Runnable call = () -> world.allReduceCompressed(data, ReduceOp.SUM, compressor, residual);
          print(world, compressor.name(), measure(world, data, gradient, call), plain);
        }
      }
    }
  }

  /** Returns the median over calls of the slowest rank's time. */
  private static Cost measure(
      Communicator world, DeviceBuffer<Float> data, float[] gradient, Runnable call) {
    double[] seconds = new double[WARM_UPS + CALLS];
    for (int i = 0; i < seconds.length; i++) {
      data.write(gradient);
      world.barrier();
      long start = System.nanoTime();
      call.run();
      seconds[i] = (System.nanoTime() - start) / 1e9;
    }
    long bytesSent = world.lastStats().bytesSent();
    world.allReduce(seconds, ReduceOp.MAX);
    Arrays.sort(seconds, WARM_UPS, seconds.length);
    return new Cost(seconds[WARM_UPS + CALLS / 2], bytesSent);
  }

  private static void print(Communicator world, String name, Cost cost, Cost plain) {
    if (world.rank() == 0) {
      double savedGigabits = 8e-9 * (plain.bytesSent() - cost.bytesSent());
      double addedSeconds = cost.seconds() - plain.seconds();
      String verdict =
          addedSeconds > 0 ? "pays below %.1f Gbit/s".formatted(savedGigabits / addedSeconds) : "";
      System.out.printf(
          "%-20s %8.1f ms %10d B sent  %s%n",
          name, 1e3 * cost.seconds(), cost.bytesSent(), verdict);
    }
  }
}
