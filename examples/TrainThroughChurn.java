import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * Training whose ranks come and go. Rank 0 dies every 60 steps, until none of the first processes
 * is left. Each replacement gets the weights from the others, and the result is that of an unbroken
 * run. Ranks can also be added with {@code ccl run --join}, and taken away with SIGTERM.
 *
 * <p>{@code ./ccl run -np 3 --elastic examples/TrainThroughChurn.java}
 */
public final class TrainThroughChurn {
  private static final int STEPS = 200;
  private static final int STEPS_BETWEEN_DEATHS = 60;

  private final Network network = new Network();
  private long stepsDone;

  private TrainThroughChurn() {}

  public static void main(String[] arguments) throws IOException {
    new TrainThroughChurn().run(FashionMnist.training(), FashionMnist.test());
  }

  private void run(List<FashionMnist.Image> training, List<FashionMnist.Image> test) {
    Communicator world = Ccl.join();
    while (true) {
      try (Communicator current = world) {
        int minSize = 1;
        try {
          // A newcomer has done 0 steps and has the initial weights, which is a valid state too.
          stepsDone =
              current.synchronizeState(
                  stepsDone, Arrays.stream(network.weights).map(DeviceBuffer::wrap).toList());
          if (current.rank() == 0) {
            current
                .membership()
                .change()
                .ifPresent(change -> System.out.println("step " + stepsDone + ": " + change));
          }
          if (train(current, training)) {
            network.report(current, test);
            return;
          }
          if (current.membership().isLeaveRequested()) {
            current.membership().leave();
            return;
          }
        } catch (PeerFailedException e) {
          minSize = current.size(); // Waits for the replacement. With 1, the others would go on.
        }
        world = current.reconfigure(minSize);
      }
    }
  }

  /** Returns false if it has stopped because a process waits to join or to leave. */
  private boolean train(Communicator world, List<FashionMnist.Image> images) {
    while (stepsDone < STEPS) {
      if (world.membership().pendingChanges().any()) {
        return false;
      }
      network.backward(Network.batch(world, images, (int) stepsDone + 1), _ -> {});
      world.allReduceBucketed(
          network.gradients(), ReduceOp.SUM); // If it throws, the weights are untouched.
      network.update();
      if (++stepsDone % STEPS_BETWEEN_DEATHS == 0 && world.size() > 1) {
        world.barrier();
        if (world.rank() == 0) {
          Runtime.getRuntime().halt(1); // As abrupt as kill -9.
        }
      }
    }
    return true;
  }
}
