package io.ccl.djl;

import static io.ccl.djl.TinyModel.FEATURES;
import static io.ccl.djl.TinyModel.SAMPLES;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.Batch;
import ai.djl.training.listener.TrainingListenerAdapter;
import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.MismatchException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The oracle is DJL's own {@code EasyTrain} on whole batches. These tests need PyTorch. */
@Tag("integration")
class DataParallelTest {
  private static final double ROUNDING = 1e-4;

  /** The last batch of an epoch has one sample, so all ranks but the first have none of it. */
  private static final int BATCH = 10;

  private static final int STEPS_PER_EPOCH = 5;

  private interface RankBody {
    void run(Communicator world) throws Exception;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void anyNumberOfRanksTrainsAsEasyTrainDoes(int ranks) throws Exception {
    try (TinyModel oracle = trainedAlone(2);
        Batch all = oracle.batch(0, SAMPLES)) {
      double[] expected = oracle.parameters();
      NDList predictions = oracle.trainer.evaluate(all.getData());
      double loss = oracle.trainer.getLoss().evaluate(all.getLabels(), predictions).getFloat();
      NDArray correct = predictions.head().argMax(1).eq(all.getLabels().head());
      double accuracy = correct.toType(DataType.FLOAT32, true).mean().getFloat();
      run(
          ranks,
          world -> {
            try (TinyModel own = new TinyModel(world.rank(), false);
                DataParallel parallel = DataParallel.builder(world, own.trainer).build()) {
              parallel.fit(1, BATCH, own.data(), null);
              Map<String, Double> metrics = parallel.fit(2, BATCH, own.data(), own.data());

              assertArrayEquals(expected, own.parameters(), ROUNDING);
              assertEquals(2 * STEPS_PER_EPOCH, parallel.steps());
              assertEquals(loss, metrics.get("validate_loss"), ROUNDING);
              assertEquals(accuracy, metrics.get("validate_Accuracy"), ROUNDING);
              assertThrows(
                  IllegalArgumentException.class, () -> parallel.fit(2, BATCH, own.data(), null));
            }
          });
    }
  }

  @Test
  void ownBatchesOfAnySizeAndNumberAccumulate() throws Exception {
    double[] expected;
    double firstLoss;
    try (TinyModel oracle = new TinyModel(0, false)) {
      Batch first = oracle.batch(0, 20);
      NDList predictions = oracle.trainer.evaluate(first.getData());
      firstLoss = oracle.trainer.getLoss().evaluate(first.getLabels(), predictions).getFloat();
      stepAlone(oracle, first);
      stepAlone(oracle, oracle.batch(20, 30));
      expected = oracle.parameters();
    }
    run(
        3,
        world -> {
          try (TinyModel own = new TinyModel(world.rank(), false);
              DataParallel parallel = DataParallel.builder(world, own.trainer).build()) {
            // Rank 2 never runs a backward pass.
            if (world.rank() == 0) {
              parallel.trainBatch(own.batch(0, 3));
              parallel.trainBatch(own.batch(3, 12));
            } else if (world.rank() == 1) {
              parallel.trainBatch(own.batch(12, 20));
            }
            parallel.step();
            assertEquals(firstLoss, parallel.trainingMetrics().get("loss"), ROUNDING);
            if (world.rank() == 1) {
              parallel.trainBatch(own.batch(20, 30));
              parallel.step();
            }
            parallel.join();
            parallel.checkReplicas();
            assertArrayEquals(expected, own.parameters(), ROUNDING);
          }
        });
  }

  @Test
  void runningMeansFollowTheSamplesOfAllRanks() {
    float[] features = TinyModel.features();
    run(
        2,
        world -> {
          try (TinyModel own = new TinyModel(world.rank(), true);
              DataParallel parallel = DataParallel.builder(world, own.trainer).build()) {
            parallel.trainBatch(world.rank() == 0 ? own.batch(0, 5) : own.batch(5, SAMPLES));
            parallel.step();
            parallel.checkReplicas();

            float[] running = own.parameter("01BatchNorm_runningMean").toFloatArray();
            for (int feature = 0; feature < FEATURES; feature++) {
              int column = feature;
              double sum =
                  IntStream.range(0, SAMPLES)
                      .mapToDouble(i -> features[i * FEATURES + column])
                      .sum();
              assertEquals(0.1 * sum / SAMPLES, running[feature], 1e-6); // The momentum is 0.9.
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void compressionChangesTheWeightsButStillLearns(boolean lowRank) throws Exception {
    double[] exact;
    try (TinyModel oracle = trainedAlone(4)) {
      exact = oracle.parameters();
    }
    run(
        2,
        world -> {
          try (TinyModel own = new TinyModel(world.rank(), false);
              DataParallel parallel =
                  (lowRank
                          ? DataParallel.builder(world, own.trainer)
                              .powerSgd(settings -> settings.matrixRank(1).build())
                          : DataParallel.builder(world, own.trainer)
                              .compression(Compressor.topK(0.25)))
                      .build()) {
            double before = parallel.evaluate(own.data(), BATCH).get("loss");
            double after = parallel.fit(4, BATCH, own.data(), own.data()).get("validate_loss");
            assertTrue(after < 0.7 * before, before + " to " + after);
            double[] lossy = own.parameters();
            assertTrue(
                IntStream.range(0, exact.length)
                    .anyMatch(i -> Math.abs(exact[i] - lossy[i]) > 0.01));
          }
        });
  }

  /** Rank 0 fails in the second epoch, and its place is taken by a new model with other weights. */
  @Test
  void trainingResumesWithANewcomerAsIfNothingHadFailed() throws Exception {
    double[] expected;
    try (TinyModel oracle = trainedAlone(3)) {
      expected = oracle.parameters();
    }
    run(
        3,
        world -> {
          Communicator first = world.duplicate();
          Communicator next = world.duplicate();
          try (TinyModel own = new TinyModel(world.rank(), false, abortAt(first, 7));
              TinyModel fresh = new TinyModel(77, false);
              DataParallel survivor = DataParallel.builder(first, own.trainer).build()) {
            assertThrows(CclException.class, () -> survivor.fit(3, BATCH, own.data(), null));
            if (world.rank() == 0) {
              try (DataParallel newcomer = DataParallel.builder(next, fresh.trainer).build()) {
                assertTrue(newcomer.steps() >= STEPS_PER_EPOCH);
                newcomer.fit(3, BATCH, fresh.data(), null);
              }
            } else {
              survivor.resume(next);
              survivor.fit(3, BATCH, own.data(), null);
              survivor.close();
            }
            assertArrayEquals(expected, (world.rank() == 0 ? fresh : own).parameters(), ROUNDING);
          }
        });
  }

  @Test
  void aRankThatStepsAloneIsFound() {
    run(
        2,
        world -> {
          try (TinyModel own = new TinyModel(0, false);
              DataParallel parallel = DataParallel.builder(world, own.trainer).build()) {
            if (world.rank() == 1) {
              parallel.trainBatch(own.batch(0, 5));
              own.trainer.step();
            }
            String message =
                assertThrows(MismatchException.class, parallel::checkReplicas).getMessage();
            assertTrue(message.contains("01Linear_weight"), message);
          }
        });
  }

  @Test
  void mistakesAreRefused() {
    run(
        2,
        world -> {
          try (TinyModel own = new TinyModel(0, false);
              DataParallel parallel = DataParallel.builder(world, own.trainer).build()) {
            assertThrows(
                MismatchException.class, () -> parallel.shard(own.data(world.rank(), 9), BATCH, 0));
            assertThrows(IllegalArgumentException.class, () -> parallel.shard(own.data(), 0, 0));

            NDArray transposed = own.parameter("01Linear_weight").transpose();
            assertThrows(IllegalArgumentException.class, () -> Tensors.memory(transposed, "it"));

            own.model.getBlock().getParameters().valueAt(0).freeze(true);
            assertThrows(IllegalStateException.class, () -> parallel.trainBatch(own.batch(0, 5)));
          }
        });
  }

  /** Returns a listener with which rank 0 aborts at a batch, counted from 1. */
  private static TrainingListenerAdapter abortAt(Communicator world, int batch) {
    return new TrainingListenerAdapter() {
      private int batches;

      @Override
      public void onTrainingBatch(Trainer trainer, BatchData data) {
        if (++batches == batch && world.rank() == 0) {
          world.abort("the test says so");
        }
      }
    };
  }

  /** Trains rank 0's model with no ccl but its order of samples. */
  private static TinyModel trainedAlone(int epochs) throws Exception {
    TinyModel oracle = new TinyModel(0, false);
    double[] untrained = oracle.parameters();
    run(
        1,
        world -> {
          try (TinyModel loader = new TinyModel(1, false);
              DataParallel order = DataParallel.builder(world, loader.trainer).build()) {
            for (int epoch = 0; epoch < epochs; epoch++) {
              for (Batch batch : order.shard(loader.data(), BATCH, epoch)) {
                stepAlone(oracle, batch);
              }
            }
          }
        });
    assertFalse(Arrays.equals(untrained, oracle.parameters()));
    return oracle;
  }

  private static void stepAlone(TinyModel model, Batch batch) {
    EasyTrain.trainBatch(model.trainer, batch);
    model.trainer.step();
  }

  private static void run(int ranks, RankBody body) {
    Ccl.run(
        ranks,
        CclOptions.builder().backend("cpu").timeout(Duration.ofSeconds(60)).build(),
        world -> {
          try {
            body.run(world);
          } catch (Exception e) {
            throw new AssertionError(e);
          }
        });
  }
}
