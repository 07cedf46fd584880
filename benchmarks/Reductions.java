import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.Locale;

/**
 * Times a step that writes floats, sums them over the ranks and reads them back. It compiles on
 * Java 21. Rank 0 prints a line of memory, bytes and microseconds for each case.
 */
public final class Reductions {
  private static final int[] BYTES = {8, 4 << 10, 256 << 10, 16 << 20};
  private static final int BATCHES = 9;
  private static final double BATCH_SECONDS = 0.02;
  private static final int PASSES = 4;

  private Reductions() {}

  public static void main(String[] args) {
    try (Communicator world = Ccl.join()) {
      // All passes but the last warm the JIT compiler.
      for (int pass = 1; pass <= PASSES; pass++) {
        for (String memory : new String[] {"allocated", "array"}) {
          for (int bytes : BYTES) {
            double seconds = measure(world, memory.equals("array"), bytes / Float.BYTES);
            if (pass == PASSES && world.rank() == 0) {
              System.out.printf(Locale.ROOT, "%s %d %.3f%n", memory, bytes, 1e6 * seconds);
            }
          }
        }
      }
    }
  }

  /** Returns the median over the batches of the slower rank's time for a step. */
  private static double measure(Communicator world, boolean array, int count) {
    float[] input = new float[count];
    float[] output = new float[count];
    for (int i = 0; i < count; i++) {
      input[i] = world.rank() + i % 7;
    }
    double[] times = new double[BATCHES];
    try (DeviceBuffer<Float> data =
        array ? DeviceBuffer.wrap(new float[count]) : world.allocate(DataType.FLOAT32, count)) {
      int steps = 2;
      for (int batch = -2; batch < BATCHES; batch++) {
        long start = System.nanoTime();
        for (int step = 0; step < steps; step++) {
          data.write(input);
          world.allReduce(data, ReduceOp.SUM);
          data.read(output);
        }
        double each = world.allReduce((System.nanoTime() - start) / 1e9 / steps, ReduceOp.MAX);
        times[Math.max(batch, 0)] = each;
        steps = 1 + (int) (BATCH_SECONDS / each);
      }
    }
    int size = world.size();
    for (int i = 0; i < count; i++) {
      if (output[i] != size * (i % 7) + size * (size - 1) / 2) {
        throw new AssertionError("wrong result at " + i);
      }
    }
    Arrays.sort(times);
    return times[BATCHES / 2];
  }
}
