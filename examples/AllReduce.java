import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.util.Arrays;

/** Sums an array over all ranks. Run it with {@code ./ccl run -np 4 examples/AllReduce.java}. */
public final class AllReduce {
  private AllReduce() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      int own = world.rank() + 1;
      float[] data = {own, 10 * own, 100 * own};

      world.allReduce(data, ReduceOp.SUM);

      int sum = world.size() * (world.size() + 1) / 2;
      if (!Arrays.equals(data, new float[] {sum, 10 * sum, 100 * sum})) {
        throw new AssertionError("wrong sum: " + Arrays.toString(data));
      }
      System.out.printf(
          "rank %d of %d: sum = %s, correct%n", world.rank(), world.size(), Arrays.toString(data));
    }
  }
}
