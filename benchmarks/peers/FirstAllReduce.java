import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ReduceOp;

/** Prints a line as soon as its first all-reduce has ended, for timing start-up. */
public final class FirstAllReduce {
  public static void main(String[] args) {
    try (Communicator world = Ccl.join()) {
      float[] ones = {1};
      world.allReduce(ones, ReduceOp.SUM);
      System.out.println(ones[0] == world.size() ? "reduced" : "wrong");
    }
  }
}
