import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * One rank of the job that checks/namespaces runs.
 *
 * <p>Arguments: a pattern for the transport's name, a pattern for the name of the algorithm of a
 * large all-reduce, and how many communicators to close straight after a call.
 */
final class ClusterJob {
  private static final int[] COUNTS = {1, 7, 1001, 70_001, 600_001};

  private ClusterJob() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      for (int count : COUNTS) {
        allReduce(world, count);
      }
      require(world.lastStats().transport(), arguments[0]);
      require(world.lastStats().algorithm(), arguments[1]);
      allToAll(world, 20_001);
      passAround(world, 50_001);
      for (int round = 0; round < Integer.parseInt(arguments[2]); round++) {
        try (Communicator brief = world.split(0, 0)) {
          broadcast(brief, round % world.size(), 2000 + round);
          if (round % 2 == 0) {
            brief.barrier();
          }
        }
      }
      broadcast(world, world.size() - 1, 100_001);
    }
  }

  private static int value(int rank, int index) {
    return (index + 1) * 0x9e3779b1 * (2 * rank + 1) ^ rank;
  }

  private static int[] array(int count, IntUnaryOperator element) {
    return IntStream.range(0, count).map(element).toArray();
  }

  static void allReduce(Communicator world, int count) {
    int[] data = array(count, i -> value(world.rank(), i));
    try (DeviceBuffer<Integer> allocated = world.allocate(DataType.INT32, count)) {
      allocated.write(data);
      world.allReduce(allocated, ReduceOp.SUM);
      world.allReduce(data, ReduceOp.SUM);
      int[] sums = new int[count];
      for (int rank = 0; rank < world.size(); rank++) {
        for (int i = 0; i < count; i++) {
          sums[i] += value(rank, i);
        }
      }
      expect("allReduce of an array", sums, data);
      allocated.read(data);
      expect("allReduce of an allocated buffer", sums, data);
    }
  }

  static void allToAll(Communicator world, int block) {
    int[] in = array(world.size() * block, i -> value(world.rank(), i));
    int[] out = new int[in.length];
    world.allToAll(DeviceBuffer.wrap(in), DeviceBuffer.wrap(out));
    expect(
        "allToAll", array(in.length, i -> value(i / block, world.rank() * block + i % block)), out);
  }

  static void passAround(Communicator world, int count) {
    int next = (world.rank() + 1) % world.size();
    int previous = (world.rank() + world.size() - 1) % world.size();
    int[] sent = array(count, i -> value(world.rank(), i));
    int[] received = new int[count];
    world.sendReceive(DeviceBuffer.wrap(sent), next, DeviceBuffer.wrap(received), previous, 1);
    expect("sendReceive", array(count, i -> value(previous, i)), received);
  }

  static void broadcast(Communicator world, int root, int count) {
    int[] data = array(count, i -> value(world.rank(), i));
    world.broadcast(data, root);
    expect("broadcast", array(count, i -> value(root, i)), data);
  }

  private static void expect(String call, int[] expected, int[] actual) {
    int wrong = Arrays.mismatch(expected, actual);
    if (wrong >= 0) {
      throw new AssertionError(call + ": element " + wrong + " of " + actual.length + " is wrong");
    }
  }

  private static void require(String name, String pattern) {
    if (!name.matches(pattern)) {
      throw new AssertionError("the job ran on " + name + " rather than " + pattern);
    }
  }
}
