import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.nio.file.Files;
import java.nio.file.Path;

/** Makes checked calls, printing a line for each round, until the file that it is given exists. */
final class SteadyJob {
  private SteadyJob() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      while (world.allReduce(Files.exists(Path.of(arguments[0])) ? 1 : 0, ReduceOp.MAX) == 0) {
        ClusterJob.allReduce(world, 400_001);
        ClusterJob.allToAll(world, 50_001);
        ClusterJob.passAround(world, 200_001);
        System.out.println("round");
      }
    }
  }
}
