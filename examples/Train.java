import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.PowerSgd;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Data-parallel training: each rank takes a share of each batch, and the gradients of later layers
 * are summed while those of earlier ones are still being computed.
 *
 * <p>{@code ./ccl run -np 2 examples/Train.java [STEPS [COMPRESSION]]}
 */
public final class Train {
  private static final Map<String, Compressor> COMPRESSORS =
      Map.of(
          "bfloat16", Compressor.bfloat16(),
          "float16", Compressor.float16(),
          "int8", Compressor.int8(),
          "int8-both", Compressor.bothPhases(Compressor.int8()),
          "float8", Compressor.float8(),
          "int4", Compressor.int4(),
          "topk", Compressor.topK(0.05),
          "randomk", Compressor.randomK(0.05, 1));
  private static final String POWER_SGD = "powersgd";

  private Train() {}

  public static void main(String[] arguments) throws IOException {
    Set<String> compressions = new TreeSet<>(COMPRESSORS.keySet());
    compressions.add(POWER_SGD);
    if ((arguments.length > 0 && !arguments[0].matches("[1-9][0-9]{0,7}"))
        || (arguments.length > 1 && !compressions.contains(arguments[1]))) {
      System.err.println("usage: Train.java [STEPS " + compressions + "]");
      System.exit(2);
    }
    int steps = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1000;
    List<FashionMnist.Image> images = FashionMnist.training();
    Network network = new Network();
    List<DeviceBuffer<Float>> gradients = network.gradients();

    try (Communicator world = Ccl.join()) {
      GradientReducer.Builder plan =
          GradientReducer.builder(world, gradients).op(ReduceOp.SUM).bucketBytes(16 << 10);
      if (arguments.length > 1) {
        // What compression leaves out of one step waits in the residual for a later one.
        long count = gradients.stream().mapToLong(DeviceBuffer::count).sum();
        DeviceBuffer<Float> residual = world.allocate(DataType.FLOAT32, count);
        if (arguments[1].equals(POWER_SGD)) {
          plan.compression(PowerSgd.builder(Network.shapes()).build(), residual);
        } else {
          plan.compression(COMPRESSORS.get(arguments[1]), residual);
        }
      }
      try (GradientReducer reducer = plan.build()) {
        long start = System.nanoTime();
        for (int step = 1; step <= steps; step++) {
          double loss = network.backward(Network.batch(world, images, step), reducer::markReady);
          reducer.finish();
          network.update();
          if (step * 10 / steps > (step - 1) * 10 / steps) {
            showProgress(world, step, steps, loss, start);
          }
        }
      }
      network.report(world, FashionMnist.test());
    }
  }

  private static void showProgress(
      Communicator world, int step, int steps, double ownLoss, long start) {
    double loss = world.allReduce(ownLoss, ReduceOp.SUM) / Network.BATCH;
    double rate = 1e9 * step * Network.BATCH / (System.nanoTime() - start);
    if (world.rank() == 0) {
      System.out.printf(
          "[%-20s] step %5d of %d  loss %.3f  %,.0f images/s%n",
          "#".repeat(step * 20 / steps), step, steps, loss, rate);
    }
  }
}
