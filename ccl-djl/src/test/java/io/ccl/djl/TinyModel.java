package io.ccl.djl;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Batch;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.TranslateException;
import java.io.IOException;
import java.util.Random;
import java.util.stream.IntStream;

/** A small classifier and its data. Its first weights depend on a seed, and its data does not. */
final class TinyModel implements AutoCloseable {
  static final int FEATURES = 4;
  static final int SAMPLES = 41;

  final Model model = Model.newInstance("tiny");
  final Trainer trainer;

  TinyModel(long seed, boolean batchNorm, TrainingListener... listeners) {
    SequentialBlock block = new SequentialBlock();
    if (batchNorm) {
      block.add(BatchNorm.builder().build());
    }
    block.add(linear(6)).add(Activation.tanhBlock()).add(linear(2));
    Random random = new Random(seed);
    block.setInitializer(
        (manager, shape, _) -> manager.create(gaussians(random, (int) shape.size()), shape),
        Parameter.Type.WEIGHT);
    model.setBlock(block);
    // Adam's state, and a rate that falls with each update, must both survive a resume.
    Tracker rate = Tracker.factor().setBaseValue(0.05f).setFactor(0.9f).build();
    trainer =
        model.newTrainer(
            new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss("loss"))
                .optOptimizer(Optimizer.adam().optLearningRateTracker(rate).build())
                .addEvaluator(new Accuracy())
                .addTrainingListeners(listeners));
    trainer.initialize(new Shape(1, FEATURES));
  }

  static float[] features() {
    return gaussians(new Random(99), SAMPLES * FEATURES);
  }

  ArrayDataset data() {
    return data(0, SAMPLES);
  }

  /** Returns a range of the samples, whose own sampler makes them one batch. */
  ArrayDataset data(int from, int to) {
    NDArray all = model.getNDManager().create(features(), new Shape(SAMPLES, FEATURES));
    NDArray features = all.get("{}:{}", from, to);
    return new ArrayDataset.Builder()
        .setData(features)
        .optLabels(features.get(":, :2").argMax(1))
        .setSampling(SAMPLES, false)
        .build();
  }

  Batch batch(int from, int to) throws IOException, TranslateException {
    return trainer.iterateDataset(data(from, to)).iterator().next();
  }

  /** Returns all parameters, end to end. */
  double[] parameters() {
    return model.getBlock().getParameters().values().stream()
        .map(parameter -> parameter.getArray().toFloatArray())
        .flatMapToDouble(values -> IntStream.range(0, values.length).mapToDouble(i -> values[i]))
        .toArray();
  }

  NDArray parameter(String name) {
    return model.getBlock().getParameters().get(name).getArray();
  }

  @Override
  public void close() {
    try (model) {
      trainer.close();
    }
  }

  private static Block linear(int units) {
    return Linear.builder().setUnits(units).build();
  }

  private static float[] gaussians(Random random, int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }
}
