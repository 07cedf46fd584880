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
 * calls are prepared, blocking or async, in alternating batches. Prints "bytes" and the
 * microseconds of each form.
 */
public final class Halo {
  private static final int BATCHES = 15;

  private Halo() {}

  public static void main(String[] args) {
    try (Communicator world = Ccl.join()) {
      // The first passes warm the JIT.
      for (int pass = 0; pass < 4; pass++) {
        for (int bytes = 64; bytes <= 256 << 10; bytes *= 8) {
          double[] micros = measure(world, bytes / 8);
          if (pass == 3 && world.rank() == 0) {
            System.out.printf(
                Locale.ROOT, "%d %.3f %.3f %.3f%n", bytes, micros[0], micros[1], micros[2]);
          }
        }
      }
    }
  }

  private static double[] measure(Communicator world, int count) {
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
      Runnable[] forms = {
        prepared::run,
        () -> {
          world.sendReceive(toRight, right, fromLeft, left, 0);
          world.sendReceive(toLeft, left, fromRight, right, 1);
          world.allReduce(error, ReduceOp.SUM);
          world.allReduce(norm, ReduceOp.SUM);
        },
        () -> {
          Request one = async.sendReceive(toRight, right, fromLeft, left, 0);
          Request other = async.sendReceive(toLeft, left, fromRight, right, 1);
          world.allReduce(error, ReduceOp.SUM);
          world.allReduce(norm, ReduceOp.SUM);
          one.await();
          other.await();
        }
      };
      MemorySegment edges = grid.slice(0, 2L * count).asSegment();
      MemorySegment halos = grid.slice(2L * count, 2L * count).asSegment();
      MemorySegment interior = MemorySegment.ofArray(new double[2 * count]);
      int steps = 4_000 / (1 + count / 64);
      double[][] times = new double[forms.length][BATCHES];
      for (int batch = 0; batch < BATCHES; batch++) {
        for (int form = 0; form < forms.length; form++) {
          long start = System.nanoTime();
          for (int i = 0; i < steps; i++) {
            edges.copyFrom(interior);
            error[0] = 1;
            norm[0] = 2;
            forms[form].run();
            interior.copyFrom(halos);
          }
          double own = (System.nanoTime() - start) / 1e3 / steps;
          times[form][batch] = world.allReduce(own, ReduceOp.MAX);
        }
      }
      return Arrays.stream(times).mapToDouble(Halo::median).toArray();
    }
  }

  private static double median(double[] times) {
    Arrays.sort(times);
    return times[times.length / 2];
  }
}
