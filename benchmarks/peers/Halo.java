import io.ccl.AsyncCommunicator;
import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.PreparedCalls;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Locale;

/**
 * A solver's step: edges go to both neighbours on a ring, and two small sums are all-reduced. The
 * argument says how the calls are made: prepared, blocking or async. Prints "bytes microseconds".
 */
public final class Halo {
  private Halo() {}

  public static void main(String[] args) {
    try (Communicator world = Ccl.join()) {
      // The first passes warm the JIT.
      for (int pass = 0; pass < 4; pass++) {
        for (int bytes = 64; bytes <= 256 << 10; bytes *= 8) {
          double micros = measure(world, args[0], bytes / 8);
          if (pass == 3 && world.rank() == 0) {
            System.out.printf(Locale.ROOT, "%d %.3f%n", bytes, micros);
          }
        }
      }
    }
  }

  private static double measure(Communicator world, String form, int count) {
    int right = (world.rank() + 1) % world.size();
    int left = (world.rank() + world.size() - 1) % world.size();
    double[] error = new double[1];
    double[] norm = new double[1];
    AsyncCommunicator async = world.async();
    try (DeviceBuffer<Double> grid = world.allocate(DataType.FLOAT64, 4L * count)) {
      DeviceBuffer<Double> toLeft = grid.slice(0, count);
      DeviceBuffer<Double> toRight = grid.slice(count, count);
      DeviceBuffer<Double> fromLeft = grid.slice(2L * count, count);
      DeviceBuffer<Double> fromRight = grid.slice(3L * count, count);
      PreparedCalls prepared =
          world.prepare(
              calls -> {
                calls.sendReceive(toRight, right, fromLeft, left, 0);
                calls.sendReceive(toLeft, left, fromRight, right, 1);
                calls.allReduce(error, ReduceOp.SUM);
                calls.allReduce(norm, ReduceOp.SUM);
              });
      Runnable calls =
          switch (form) {
            case "prepared" -> prepared::run;
            case "blocking" ->
                () -> {
                  world.sendReceive(toRight, right, fromLeft, left, 0);
                  world.sendReceive(toLeft, left, fromRight, right, 1);
                  world.allReduce(error, ReduceOp.SUM);
                  world.allReduce(norm, ReduceOp.SUM);
                };
            default ->
                () -> {
                  Request one = async.sendReceive(toRight, right, fromLeft, left, 0);
                  Request other = async.sendReceive(toLeft, left, fromRight, right, 1);
                  world.allReduce(error, ReduceOp.SUM);
                  world.allReduce(norm, ReduceOp.SUM);
                  one.await();
                  other.await();
                };
          };
      MemorySegment edges = grid.slice(0, 2L * count).asSegment();
      MemorySegment halos = grid.slice(2L * count, 2L * count).asSegment();
      MemorySegment interior = MemorySegment.ofArray(new double[2 * count]);
      int steps = 5_000 / (1 + count / 64);
      double[] times = new double[21];
      for (int batch = 0; batch < times.length; batch++) {
        long start = System.nanoTime();
        for (int i = 0; i < steps; i++) {
          edges.copyFrom(interior);
          error[0] = 1;
          norm[0] = 2;
          calls.run();
          interior.copyFrom(halos);
        }
        times[batch] = world.allReduce((System.nanoTime() - start) / 1e3 / steps, ReduceOp.MAX);
      }
      Arrays.sort(times);
      return times[times.length / 2];
    }
  }
}
