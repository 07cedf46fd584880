package io.ccl.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDList;
import ai.djl.nn.Parameter;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.listener.TrainingListener.BatchData;
import ai.djl.translate.TranslateException;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.GradientReducer;
import io.ccl.MismatchException;
import io.ccl.PowerSgd;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Data-parallel training for a DJL {@link Trainer}. Every rank holds a replica of the model and
 * takes a share of each batch, and all apply the same update.
 *
 * {@snippet :
 * try (Communicator world = Ccl.join();
 *     DataParallel parallel = DataParallel.builder(world, trainer).build()) {
 *   parallel.fit(epochs, batchSize, training, validation);
 * }
 * }
 *
 * <p>A step's gradient is the mean over the samples of all ranks, reduced in the engine's own
 * memory; the loss must be a mean over its batch, as DJL's are. BatchNorm normalises by each rank's
 * own samples, and its running statistics are averaged after every step.
 *
 * <p>It needs the PyTorch engine, with the model on the CPU. Use it from one thread at a time.
 * Unless a method says otherwise, all ranks call it, and it throws a {@link CclException} if one of
 * them has failed.
 */
public final class DataParallel implements AutoCloseable {
  /** The step count of a rank whose state is being overwritten, and so is of no use to others. */
  private static final long INCOMPLETE = -1;

  /** Spreads the epochs' seeds, since similar seeds give {@code Random} similar first numbers. */
  private static final long SEED_STRIDE = 0x9e3779b97f4a7c15L;

  private final Trainer trainer;
  private final Gradients.Compression compression;
  private final long seed;
  private final Replica replica;
  private final RunningStatistics statistics;
  private final Gradients gradients;
  private final MetricSums trainingSums;

  private Communicator world;
  private @Nullable GradientReducer reducer;
  private long steps;
  private long ownSamples;
  private long stepsWhenFitReturned = -1;

  private DataParallel(Builder plan) {
    this.world = plan.world;
    this.trainer = plan.trainer;
    this.seed = plan.seed;
    this.replica = new Replica(trainer);
    this.statistics = new RunningStatistics(replica);
    this.gradients = new Gradients(trainer, replica);
    this.compression = plan.compression.apply(gradients);
    this.trainingSums = new MetricSums(trainer.getEvaluators());
  }

  /** Returns a builder for a trainer that has been initialised. It needs no peer. */
  public static Builder builder(Communicator world, Trainer trainer) {
    return new Builder(
        Objects.requireNonNull(world, "world"), Objects.requireNonNull(trainer, "trainer"));
  }

  /**
   * Trains until the model has had this many epochs in all. It starts from {@link #steps}, so a
   * call after {@link #resume} goes on at the batch where training stopped, and a call with one
   * epoch more trains one more. Pass the same data set and batch size each time.
   *
   * <p>After each epoch it checks that the replicas agree, evaluates the validation set, and tells
   * the trainer's listeners.
   *
   * @param batchSize the samples of all ranks in one step
   * @param training the whole data set, the same on all ranks; its own sampler is not used
   * @return the last epoch's means over all ranks, under the evaluators' names with {@code train_}
   *     or {@code validate_} in front
   * @throws IllegalArgumentException if an earlier call has already trained that many epochs
   */
  public Map<String, Double> fit(
      int epochs,
      int batchSize,
      RandomAccessDataset training,
      @Nullable RandomAccessDataset validation)
      throws IOException, TranslateException {
    long stepsPerEpoch = agreeOnBatches(training, batchSize);
    long lastStep = epochs * stepsPerEpoch;
    if (epochs < 1 || steps > lastStep || stepsWhenFitReturned == lastStep) {
      throw new IllegalArgumentException(
          "epochs is %d, but counts from the start of training, and must be more than %d"
              .formatted(epochs, steps / stepsPerEpoch));
    }
    Map<String, Double> metrics = new LinkedHashMap<>();
    // If a rank failed after the last step, the last epoch still needs its metrics.
    for (long epoch = Math.min(steps / stepsPerEpoch, epochs - 1); epoch < epochs; epoch++) {
      for (Batch batch : batches(training, batchSize, epoch, steps - epoch * stepsPerEpoch)) {
        try (batch) {
          trainBatch(batch);
        }
        step();
      }
      join();
      checkReplicas();
      trainingMetrics().forEach((name, mean) -> metrics.put("train_" + name, mean));
      if (validation != null) {
        evaluate(validation, batchSize)
            .forEach((name, mean) -> metrics.put("validate_" + name, mean));
      }
      trainer.notifyListeners(listener -> listener.onEpoch(trainer));
    }
    stepsWhenFitReturned = steps;
    return Collections.unmodifiableMap(metrics);
  }

  /**
   * Returns this rank's share of each batch of an epoch, for a loop of the caller's. The batches
   * depend only on the seed and the epoch, and no sample is dropped or repeated. A rank's share of
   * the last batch may be empty and is then left out, so call {@link #join} after the loop.
   *
   * @param batchSize the samples of all ranks in one batch
   * @throws MismatchException if the ranks' data sets or batch sizes differ in size
   */
  public Iterable<Batch> shard(RandomAccessDataset dataset, int batchSize, int epoch)
      throws IOException, TranslateException {
    agreeOnBatches(dataset, batchSize);
    return batches(dataset, batchSize, epoch, 0);
  }

  /**
   * Runs the forward and backward pass on this rank's samples, and tells the trainer's listeners,
   * as {@code EasyTrain.trainBatch} does. It needs no peer. Several calls before a {@link #step}
   * accumulate.
   */
  public void trainBatch(Batch batch) {
    NDList labels = batch.getLabels();
    NDList predictions = new NDList();
    backward(
        batch.getSize(),
        collector -> {
          predictions.addAll(trainer.forward(batch.getData(), labels));
          collector.backward(trainer.getLoss().evaluate(labels, predictions));
        });
    trainingSums.add(labels, predictions, batch.getSize());
    BatchData data = batchData(batch, predictions);
    trainer.notifyListeners(listener -> listener.onTrainingBatch(trainer, data));
  }

  /**
   * As {@link #trainBatch}, with a forward and backward pass of the caller's.
   *
   * @param pass computes the mean loss of that many samples, and passes it to the collector's
   *     {@code backward}
   */
  public void backward(int samples, Consumer<? super GradientCollector> pass) {
    reducer().beginLocalPass(samples);
    ownSamples += samples;
    synchronized (Gradients.COLLECTOR_LOCK) {
      try (GradientCollector collector = trainer.newGradientCollector()) {
        pass.accept(collector);
      }
    }
    gradients.markReady(reducer());
  }

  /**
   * Averages the gradients over all ranks' samples since the last step, and updates the parameters.
   * Call it in place of {@code trainer.step()}. A rank may have had no samples; if none had any,
   * nothing changes.
   */
  public void step() {
    reducer().beginPass(0);
    reducer().finish();
    update();
  }

  /**
   * Says that this rank has run out of batches, and takes the other ranks' steps with them until
   * all have.
   */
  public void join() {
    reducer().join(this::update);
  }

  /**
   * Returns each evaluator's mean over all ranks' calls of {@link #trainBatch}, since this was last
   * called, by name. With no samples, it is NaN.
   */
  public Map<String, Double> trainingMetrics() {
    return trainingSums.takeMeans(world);
  }

  /**
   * Returns each evaluator's mean over a data set, by name. Each rank evaluates a share of it.
   *
   * @param dataset the whole data set, the same on all ranks
   */
  public Map<String, Double> evaluate(RandomAccessDataset dataset, int batchSize)
      throws IOException, TranslateException {
    agreeOnBatches(dataset, batchSize);
    MetricSums sums = new MetricSums(trainer.getEvaluators());
    for (Batch batch : load(dataset, sampler(batchSize, null, 0))) {
      try (batch) {
        NDList predictions = trainer.evaluate(batch.getData());
        sums.add(batch.getLabels(), predictions, batch.getSize());
        BatchData data = batchData(batch, predictions);
        trainer.notifyListeners(listener -> listener.onValidationBatch(trainer, data));
      }
    }
    return sums.takeMeans(world);
  }

  /**
   * Checks that all ranks' parameters and running statistics have the same bits.
   *
   * @throws MismatchException if they differ, as they do once a rank calls {@code trainer.step()}
   *     itself
   */
  public void checkReplicas() {
    replica.checkEqual(world);
  }

  /**
   * Goes on with the communicator that {@code reconfigure} or {@code shrink} has returned. The
   * survivors call this while the newcomers call {@link Builder#build}. All then have the
   * parameters, the optimiser's state and the {@link #steps} of the first rank that has taken the
   * most steps. Gradients that no step has applied, and compression's residual, are dropped.
   *
   * <p>If it throws because another rank fails, it may be called again.
   */
  public void resume(Communicator next) {
    Objects.requireNonNull(next, "next");
    closeOldReducer();
    world = next;
    ownSamples = 0;
    stepsWhenFitReturned = -1;
    synchronizeState();
    reducer = gradients.newReducer(world, compression);
  }

  /** Returns how many steps have updated the model. It needs no peer. */
  public long steps() {
    return steps;
  }

  /** Releases the reducer. It closes neither the trainer nor the communicator. */
  @Override
  public void close() {
    GradientReducer last = reducer;
    reducer = null;
    try (gradients;
        last) {
      // Only closing is needed.
    }
  }

  private void update() {
    long samples = reducer().samples();
    if (samples > 0) {
      statistics.average(world, (double) ownSamples / samples);
      trainer.step();
      steps++;
    }
    ownSamples = 0;
  }

  private void synchronizeState() {
    long latest = world.allReduce(steps, ReduceOp.MAX);
    if (latest == INCOMPLETE) {
      throw new IllegalStateException(
          "every rank that had the whole model was lost: restart from a saved model");
    }
    int root = world.allReduce(steps == latest ? world.rank() : world.size(), ReduceOp.MIN);
    // A failed broadcast leaves its outputs undefined.
    steps = world.rank() == root ? steps : INCOMPLETE;
    world.broadcastBucketed(replica.memory(), root);
    if (latest > 0) {
      OptimizerState.broadcast(
          world, root, trainer, replica.parameters(Parameter::requiresGradient));
    }
    steps = latest;
  }

  private void closeOldReducer() {
    GradientReducer old = reducer;
    reducer = null;
    try (old) {
      // Only closing is needed.
    } catch (CclException failed) {
      // It reports the failure from which the caller is recovering.
    }
  }

  /** Returns the number of batches, once all ranks are known to make the same ones. */
  private long agreeOnBatches(RandomAccessDataset dataset, int batchSize)
      throws IOException, TranslateException {
    dataset.prepare();
    if (batchSize < 1 || dataset.size() < 1) {
      throw new IllegalArgumentException(
          "batchSize is %d and the data set has %d samples, but both must be positive"
              .formatted(batchSize, dataset.size()));
    }
    // The greatest complement is the complement of the least value.
    long[] most = {dataset.size(), batchSize, seed, ~dataset.size(), ~batchSize, ~seed};
    world.allReduce(most, ReduceOp.MAX);
    if (most[0] != ~most[3] || most[1] != ~most[4] || most[2] != ~most[5]) {
      throw new MismatchException(
          ("rank %d has %d samples, a batch size of %d and the seed %d, but another rank differs:"
                  + " give every rank the whole data set, or pass each rank's own batches to"
                  + " trainBatch")
              .formatted(world.rank(), dataset.size(), batchSize, seed));
    }
    return Math.ceilDiv(dataset.size(), batchSize);
  }

  private Iterable<Batch> batches(
      RandomAccessDataset dataset, int batchSize, long epoch, long first)
      throws IOException, TranslateException {
    return load(dataset, sampler(batchSize, seed + epoch * SEED_STRIDE, first));
  }

  private DistributedSampler sampler(int batchSize, @Nullable Long order, long firstBatch) {
    return new DistributedSampler(world.rank(), world.size(), batchSize, order, firstBatch);
  }

  private Iterable<Batch> load(RandomAccessDataset dataset, DistributedSampler sampler)
      throws IOException, TranslateException {
    return dataset.getData(
        trainer.getManager(), sampler, trainer.getExecutorService().orElse(null));
  }

  private BatchData batchData(Batch batch, NDList predictions) {
    Device device = trainer.getDevices()[0];
    return new BatchData(batch, Map.of(device, batch.getLabels()), Map.of(device, predictions));
  }

  private GradientReducer reducer() {
    if (reducer == null) {
      throw new IllegalStateException("the DataParallel is closed, or its last resume failed");
    }
    return reducer;
  }

  /** Collects the settings, which are the same on all ranks. */
  public static final class Builder {
    private final Communicator world;
    private final Trainer trainer;
    private Function<Gradients, Gradients.Compression> compression = _ -> (_, _) -> {};
    private long seed;

    private Builder(Communicator world, Trainer trainer) {
      this.world = world;
      this.trainer = trainer;
    }

    /** Compresses the gradients. What a step holds back, a later step sends. */
    public Builder compression(Compressor compressor) {
      Objects.requireNonNull(compressor, "compressor");
      this.compression =
          _ -> (builder, residual) -> builder.compression(compressor, residual.get());
      return this;
    }

    /**
     * Compresses the gradients with {@link PowerSgd}, instead of a compressor. Keep the object that
     * the function returns to save and restore its state.
     *
     * @param settings completes a builder that has the parameters' shapes, as {@code
     *     PowerSgd.Builder::build} does
     */
    public Builder powerSgd(Function<? super PowerSgd.Builder, PowerSgd> settings) {
      Objects.requireNonNull(settings, "settings");
      this.compression =
          gradients -> {
            PowerSgd powerSgd = settings.apply(PowerSgd.builder(gradients.shapes()));
            return (builder, residual) -> builder.compression(powerSgd, residual.get());
          };
      return this;
    }

    /** Sets the seed that shuffles each epoch's samples; 0 by default. */
    public Builder seed(long seed) {
      this.seed = seed;
      return this;
    }

    /**
     * Gives all ranks the parameters of rank 0 or, on a rank that joins a running job, the state
     * that {@link #resume} describes.
     *
     * @throws IllegalArgumentException if the engine does not let ccl change the model in place
     * @throws MismatchException if the ranks' models differ in their parameters' sizes
     */
    public DataParallel build() {
      DataParallel parallel = new DataParallel(this);
      try {
        parallel.resume(world);
        return parallel;
      } catch (Throwable e) {
        try (parallel) {
          throw e;
        }
      }
    }
  }
}
