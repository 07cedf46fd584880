import ai.djl.Model;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.listener.TrainingListenerAdapter;
import ai.djl.translate.TranslateException;
import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.PeerFailedException;
import io.ccl.djl.DataParallel;
import java.io.IOException;

/**
 * A short run of {@link DjlTraining} in which rank 0 dies. The launcher starts a new process, which
 * gets the model and the optimiser's state from the survivors, so the result is as with no failure.
 *
 * <p>{@code examples/with djl -np 2 --elastic DjlThroughFailure}
 */
public final class DjlThroughFailure {
  private static final int EPOCHS = 1;
  private static final int IMAGES = 3000;
  private static final int BATCH_SIZE = 127;
  private static final int FATAL_BATCH = 10;

  private DjlThroughFailure() {}

  public static void main(String[] arguments) throws IOException, TranslateException {
    DefaultTrainingConfig config = DjlTraining.configure();
    try (Model model = Model.newInstance("fashion")) {
      model.setBlock(DjlTraining.network(false));
      ArrayDataset training =
          DjlTraining.dataset(model.getNDManager(), FashionMnist.training(), IMAGES);
      ArrayDataset test =
          DjlTraining.dataset(model.getNDManager(), FashionMnist.test(), IMAGES / 6);
      Communicator world = Ccl.join();
      if (world.rank() == 0 && world.membership().change().isEmpty()) {
        config.addTrainingListeners(new Crash());
      }
      try (Trainer trainer = model.newTrainer(config)) {
        trainer.initialize(new Shape(1, 1, 28, 28));
        train(world, trainer, training, test);
      }
    }
  }

  private static void train(
      Communicator first, Trainer trainer, ArrayDataset training, ArrayDataset test)
      throws IOException, TranslateException {
    Communicator world = first;
    try (DataParallel parallel = DataParallel.builder(world, trainer).build()) {
      while (true) {
        try {
          parallel.fit(EPOCHS, BATCH_SIZE, training, null);
          break;
        } catch (PeerFailedException lost) {
          try (Communicator old = world) {
            world = old.reconfigure(old.size());
          }
          parallel.resume(world);
          System.out.println("lost rank " + lost.rank() + "; resumed at step " + parallel.steps());
        }
      }
      DjlTraining.report(world, parallel.evaluate(test, BATCH_SIZE));
    } finally {
      world.close();
    }
  }

  private static final class Crash extends TrainingListenerAdapter {
    private int batches;

    @Override
    public void onTrainingBatch(Trainer trainer, BatchData data) {
      if (++batches == FATAL_BATCH) {
        Runtime.getRuntime().halt(1);
      }
    }
  }
}
