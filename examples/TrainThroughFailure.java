import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.util.List;

/**
 * Training that outlives a rank. Rank 0 dies half-way; the others shrink the world, share out its
 * work, and reach the result of an unbroken run.
 *
 * <p>{@code ./ccl run -np 3 --keep-going examples/TrainThroughFailure.java}
 */
public final class TrainThroughFailure {
  private static final int STEPS = 200;

  private final Network network = new Network();
  private int stepsDone;

  private TrainThroughFailure() {}

  public static void main(String[] arguments) throws IOException {
    new TrainThroughFailure().run(FashionMnist.training(), FashionMnist.test());
  }

  private void run(List<FashionMnist.Image> training, List<FashionMnist.Image> test) {
    Communicator world = Ccl.join();
    boolean doomed = world.rank() == 0 && world.size() > 1;
    while (true) {
      try (Communicator current = world) {
        try {
          catchUp(current);
          train(current, training, doomed);
          network.report(current, test);
          return;
        } catch (PeerFailedException e) {
          world = current.shrink();
          if (world.rank() == 0) {
            System.out.printf(
                "lost rank %d after step %d; %d left%n", e.rank(), stepsDone, world.size());
          }
        }
      }
    }
  }

  private void train(Communicator world, List<FashionMnist.Image> images, boolean doomed) {
    List<DeviceBuffer<Float>> gradients = network.gradients();
    while (stepsDone < STEPS) {
      if (doomed && stepsDone == STEPS / 2) {
        Runtime.getRuntime().halt(1); // As abrupt as kill -9.
      }
      network.backward(Network.batch(world, images, stepsDone + 1), _ -> {});
      world.allReduceBucketed(gradients, ReduceOp.SUM); // If it throws, the weights are untouched.
      network.update();
      stepsDone++;
    }
  }

  /** A call may fail on some ranks and finish on others, so all copy the rank that is ahead. */
  private void catchUp(Communicator world) {
    int furthest = world.allReduce(stepsDone, ReduceOp.MAX);
    int leader = world.allReduce(stepsDone == furthest ? world.rank() : -1, ReduceOp.MAX);
    float[][] weights = new float[network.weights.length][];
    for (int layer = 0; layer < weights.length; layer++) {
      weights[layer] = network.weights[layer].clone(); // A copy, in case the broadcast fails too.
      world.broadcast(weights[layer], leader);
    }
    System.arraycopy(weights, 0, network.weights, 0, weights.length);
    stepsDone = furthest;
  }
}
