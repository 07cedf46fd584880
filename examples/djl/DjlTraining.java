import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.translate.TranslateException;
import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.djl.DataParallel;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * Trains a convolutional network on Fashion-MNIST with DJL, on any number of ranks.
 *
 * <p>{@code examples/with djl -np 2 DjlTraining [EPOCHS [IMAGES [BATCH_SIZE [batchnorm]]]]}
 */
public final class DjlTraining {
  private DjlTraining() {}

  public static void main(String[] arguments) throws IOException, TranslateException {
    int epochs = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 3;
    int images = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 60_000;
    // By default, neither 2 nor 3 ranks get equal shares of a batch.
    int batchSize = arguments.length > 2 ? Integer.parseInt(arguments[2]) : 127;
    boolean batchNorm = arguments.length > 3 && arguments[3].equals("batchnorm");
    DefaultTrainingConfig config = configure();

    try (Model model = Model.newInstance("fashion")) {
      model.setBlock(network(batchNorm));
      ArrayDataset training = dataset(model.getNDManager(), FashionMnist.training(), images);
      ArrayDataset test = dataset(model.getNDManager(), FashionMnist.test(), images / 6);
      try (Trainer trainer = model.newTrainer(config)) {
        trainer.initialize(new Shape(1, 1, 28, 28));

        try (Communicator world = Ccl.join();
            DataParallel parallel = DataParallel.builder(world, trainer).build()) {
          for (int epoch = 1; epoch <= epochs; epoch++) {
            long start = System.nanoTime();
            Map<String, Double> metrics = parallel.fit(epoch, batchSize, training, null);
            double seconds = (System.nanoTime() - start) / 1e9;
            print(
                world,
                "epoch %d: loss %.4f, %.2f s".formatted(epoch, metrics.get("train_loss"), seconds));
          }
          report(world, parallel.evaluate(test, batchSize));
        }
      }
    }
  }

  static DefaultTrainingConfig configure() {
    // Unless told otherwise, DJL reports its use and downloads engines.
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.setProperty("ai.djl.offline", "true");
    Engine.getInstance().setRandomSeed(1);
    return new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss("loss"))
        .optOptimizer(Optimizer.adam().build())
        .addEvaluator(new Accuracy());
  }

  static void report(Communicator world, Map<String, Double> test) {
    print(
        world,
        "result: loss %.4f, accuracy %.4f".formatted(test.get("loss"), test.get("Accuracy")));
  }

  static Block network(boolean batchNorm) {
    SequentialBlock network = new SequentialBlock();
    for (int filters : new int[] {16, 32}) {
      network.add(Conv2d.builder().setFilters(filters).setKernelShape(new Shape(5, 5)).build());
      if (batchNorm) {
        network.add(BatchNorm.builder().build());
      }
      network.add(Activation.reluBlock()).add(Pool.maxPool2dBlock(new Shape(2, 2)));
    }
    return network
        .add(Blocks.batchFlattenBlock())
        .add(Linear.builder().setUnits(64).build())
        .add(Activation.reluBlock())
        .add(Linear.builder().setUnits(FashionMnist.CLASSES).build());
  }

  static ArrayDataset dataset(NDManager manager, List<FashionMnist.Image> all, int count) {
    float[] pixels = new float[count * FashionMnist.PIXELS];
    int[] labels = new int[count];
    for (int image = 0; image < count; image++) {
      labels[image] = all.get(image).label();
      for (int i = 0; i < FashionMnist.PIXELS; i++) {
        pixels[image * FashionMnist.PIXELS + i] = all.get(image).pixel(i);
      }
    }
    return new ArrayDataset.Builder()
        .setData(manager.create(pixels, new Shape(count, 1, 28, 28)))
        .optLabels(manager.create(labels).toType(DataType.FLOAT32, false))
        .setSampling(1, false) // DJL demands a sampler, which DataParallel replaces.
        .build();
  }

  private static void print(Communicator world, String line) {
    if (world.rank() == 0) {
      System.out.println(line);
    }
  }
}
