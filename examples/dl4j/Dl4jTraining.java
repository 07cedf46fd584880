import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.util.List;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/**
 * Data-parallel training with Deeplearning4j, which keeps all parameters in one array and all
 * gradients in another.
 *
 * <p>{@code examples/with dl4j -np 2 Dl4jTraining [STEPS]}
 */
public final class Dl4jTraining {
  private static final int BATCH_SIZE = 101;

  private Dl4jTraining() {}

  public static void main(String[] arguments) throws IOException {
    int steps = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 500;
    List<FashionMnist.Image> images = FashionMnist.training();
    try (Communicator world = Ccl.join()) {
      MultiLayerNetwork network = network(1 + world.rank());

      world.broadcast(view(network.params()), 0);
      network.addListeners(
          new BaseTrainingListener() {
            @Override
            public void onBackwardPass(Model model) {
              world.allReduce(
                  view(model.getGradientsViewArray()), ReduceOp.scaledSum(1.0 / BATCH_SIZE));
            }
          });

      for (int step = 0; step < steps; step++) {
        int batch = step % (images.size() / BATCH_SIZE) * BATCH_SIZE;
        int from = batch + BATCH_SIZE * world.rank() / world.size();
        int to = batch + BATCH_SIZE * (world.rank() + 1) / world.size();
        network.fit(dataSet(images.subList(from, to)));
      }
      world.checkReplicas(List.of(view(network.params())));
      if (world.rank() == 0) {
        report(network, dataSet(FashionMnist.test()));
      }
    }
  }

  /** Returns the memory of a flat array of floats on the CPU, with no copy. */
  private static DeviceBuffer<Float> view(INDArray array) {
    return DeviceBuffer.wrap(DataType.FLOAT32, array.data().pointer().asByteBuffer());
  }

  private static MultiLayerNetwork network(long seed) {
    MultiLayerNetwork network =
        new MultiLayerNetwork(
            new NeuralNetConfiguration.Builder()
                .seed(seed)
                // Otherwise the updater divides the gradient by this rank's share of the batch.
                .miniBatch(false)
                .updater(new Adam())
                .weightInit(WeightInit.XAVIER)
                .list()
                .layer(
                    new DenseLayer.Builder()
                        .nIn(FashionMnist.PIXELS)
                        .nOut(64)
                        .activation(Activation.RELU)
                        .build())
                .layer(new OutputLayer.Builder().nIn(64).nOut(FashionMnist.CLASSES).build())
                .build());
    network.init();
    return network;
  }

  private static DataSet dataSet(List<FashionMnist.Image> images) {
    float[][] pixels = new float[images.size()][FashionMnist.PIXELS];
    float[][] labels = new float[images.size()][FashionMnist.CLASSES];
    for (int row = 0; row < images.size(); row++) {
      labels[row][images.get(row).label()] = 1;
      for (int i = 0; i < FashionMnist.PIXELS; i++) {
        pixels[row][i] = images.get(row).pixel(i);
      }
    }
    return new DataSet(Nd4j.create(pixels), Nd4j.create(labels));
  }

  private static void report(MultiLayerNetwork network, DataSet test) {
    Evaluation evaluation = new Evaluation();
    evaluation.eval(test.getLabels(), network.output(test.getFeatures()));
    double loss = network.scoreExamples(test, false).meanNumber().doubleValue();
    System.out.printf("result: loss %.4f, accuracy %.4f%n", loss, evaluation.accuracy());
  }
}
