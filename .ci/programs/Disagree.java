import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ReduceOp;

/** Ranks that disagree on their second call, and so leave traces. */
public final class Disagree {
  private Disagree() {}

  public static void main(String[] args) {
    try (Communicator world = Ccl.join()) {
      world.barrier();
      world.allReduce(new int[1 + world.rank()], ReduceOp.SUM);
    }
  }
}
