import io.ccl.Ccl;
import io.ccl.Communicator;

/** Makes one checked all-reduce of 16 MB, for which the algorithm is left to ccl. */
final class LongCallJob {
  private LongCallJob() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      ClusterJob.allReduce(world, 4_000_000);
      System.out.println(world.lastStats());
    }
  }
}
