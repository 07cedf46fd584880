import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.util.Arrays;

/** The rank that the argument names is stopped for 15 s, in the midst of checked all-reduces. */
public final class PausedRank {
  private PausedRank() {}

  public static void main(String[] args) throws Exception {
    String script = "sleep 0.1; kill -STOP $0 && sleep 15 && kill -CONT $0";
    try (Communicator world = Ccl.join()) {
      Process pause = null;
      if (world.rank() == Integer.parseInt(args[0])) {
        String pid = Long.toString(ProcessHandle.current().pid());
        pause = new ProcessBuilder("sh", "-c", script, pid).start();
      }
      int[] data = new int[100_000];
      int round = 0;
      do {
        int base = round++;
        Arrays.setAll(data, i -> base + i * (world.rank() + 1));
        world.allReduce(data, ReduceOp.SUM);
        for (int i = 0; i < data.length; i++) {
          if (data[i] != 2 * base + 3 * i) {
            throw new AssertionError("element " + i + " is " + data[i] + " in round " + base);
          }
        }
      } while (world.allReduce(pause != null && pause.isAlive() ? 1 : 0, ReduceOp.MAX) == 1);
      if (pause != null && pause.waitFor() != 0) {
        throw new AssertionError("the rank was never stopped");
      }
    }
  }
}
