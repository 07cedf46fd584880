import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;

/** Prints the median time of an all-reduce of 16 MiB, in milliseconds. */
final class LongAllReduce {
  private static final int WARM_UP_CALLS = 5;

  private LongAllReduce() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join();
        DeviceBuffer<Float> data = world.allocate(DataType.FLOAT32, 4 << 20)) {
      double[] millis = new double[WARM_UP_CALLS + 11];
      for (int call = 0; call < millis.length; call++) {
        world.barrier();
        long start = System.nanoTime();
        world.allReduce(data, ReduceOp.SUM);
        millis[call] = world.allReduce((System.nanoTime() - start) / 1e6, ReduceOp.MAX);
      }
      Arrays.sort(millis, WARM_UP_CALLS, millis.length);
      if (world.rank() == 0) {
        System.out.println(millis[(WARM_UP_CALLS + millis.length) / 2]);
      }
    }
  }
}
