package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.spi.Collective;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Reduces a model's gradients in buckets while the backward pass goes on.
 *
 * {@snippet :
 * try (GradientReducer reducer = GradientReducer.builder(world, gradients).build()) {
 *   for (int layer = gradients.size() - 1; layer >= 0; layer--) {
 *     backward(layer);
 *     reducer.markReady(layer);
 *   }
 *   reducer.finish();
 * }
 * }
 *
 * <p>Buckets are runs of neighbours in the list, and go out from the last to the first, each as
 * soon as it and all that go before it are full. Ranks may mark gradients in different orders, and
 * make other calls meanwhile: the reducer has a communicator of its own. Any thread may mark.
 *
 * <p>A reducer that is {@linkplain Builder#weighted weighted} also serves ranks whose batches
 * differ in size or in number, and accumulates gradients over several backward passes:
 *
 * {@snippet :
 * for (Batch batch : myBatches) {
 *   reducer.beginPass(batch.size());
 *   backward(batch); // marks each gradient ready
 *   reducer.finish();
 *   update();
 * }
 * reducer.join(() -> update());
 * }
 *
 * <p>{@link Communicator#abort} on the communicator that it was built on fails the reducer too.
 */
public final class GradientReducer implements AutoCloseable {
  // The elements of a tally, which the ranks of a weighted reducer sum at the start of each step.
  private static final int SAMPLES = 0;
  private static final int ACTIVE_RANKS = 1;

  /** What {@link #markReady} does at present. */
  private enum Pass {
    /** It is refused: the reducer is weighted, and no pass has begun. */
    NONE,
    /** It only notes that the gradient is used. */
    LOCAL,
    /** It sends the buckets that are full. */
    REDUCING
  }

  private final Communicator parent;
  private final Communicator communicator;
  private final GradientBuckets buckets;
  private final GradientCalls calls;
  private final @Nullable PowerSgd powerSgd;
  private final @Nullable Buffer<?> residual;
  private final boolean weighted;
  private final boolean averages;
  private final boolean allowsUnused;
  private long steps;
  private boolean closed;

  // The step that is under way.
  private Pass pass;
  private final boolean[] ready;
  private final int[] marked;
  private final List<Request> started = new ArrayList<>();
  private int startedBuckets;
  private boolean anyMoved;
  private byte[] used;
  private long[] tally = new long[2];

  /**
   * The samples of the latest pass that had any. The gradients hold the sum over this step's
   * samples, divided by this number, so that a pass can add its own mean to them.
   */
  private long divisor;

  // The last step that finished.
  private byte[] lastUsed;
  private long lastSamples;

  private GradientReducer(Communicator communicator, Builder plan) {
    this.parent = plan.parent;
    this.communicator = communicator;
    this.buckets = new GradientBuckets(plan.gradients, plan.bucketBytes, plan.residual);
    this.calls =
        new GradientCalls(communicator.engine(), plan.op, plan.compressor, plan.powerSgd == null);
    this.powerSgd = plan.powerSgd;
    this.residual = plan.residual;
    this.weighted = plan.weighted;
    this.averages = plan.op == ReduceOp.AVG;
    this.allowsUnused = plan.allowsUnused;
    this.pass = weighted ? Pass.NONE : Pass.REDUCING;
    this.ready = new boolean[plan.gradients.size()];
    this.used = new byte[ready.length];
    this.lastUsed = new byte[ready.length];
    this.marked = new int[buckets.size()];
    labelCalls();
    parent.dependents.add(communicator);
  }

  /**
   * Returns a builder of a reducer for these gradients, listed in the order of the forward pass.
   *
   * @throws IllegalArgumentException if there is none, or two overlap
   */
  public static <T> Builder builder(Communicator communicator, List<DeviceBuffer<T>> gradients) {
    return new Builder(
        Objects.requireNonNull(communicator, "communicator"), new BufferList(gradients));
  }

  /** Returns the number of buckets, each of which is one call in a step. */
  public int buckets() {
    return buckets.size();
  }

  /**
   * Begins the step's last backward pass, whose gradients go out as they are marked. Call it before
   * the pass writes any gradient. It does not wait for the other ranks.
   *
   * @param samples how many samples the pass has. With 0, the caller runs no backward pass, and
   *     need mark nothing
   * @throws IllegalStateException if the reducer is not weighted, if this pass has begun already,
   *     or if the step's earlier passes left a gradient unmarked that may not be unused
   */
  public synchronized void beginPass(long samples) {
    addPass("beginPass", samples);
    startTally();
  }

  /**
   * As {@link #beginPass}, for a pass that only accumulates. Its gradients must be marked too, but
   * that sends nothing, and the caller's next pass adds to the gradients, as under PyTorch's {@code
   * no_sync}. Ranks may make different numbers of such passes. If a pass has another number of
   * samples than the one before, beginning it rescales the gradients, so that all samples count
   * alike.
   */
  public synchronized void beginLocalPass(long samples) {
    addPass("beginLocalPass", samples);
    pass = Pass.LOCAL;
  }

  /**
   * Replaces the buffer of a gradient that has moved in memory. The reducer no longer touches the
   * old one. Ranks need not do this at the same time.
   *
   * @throws IllegalArgumentException if it has another type or length
   * @throws IllegalStateException if the gradient is marked ready
   */
  public synchronized void setGradient(int index, DeviceBuffer<?> gradient) {
    checkNotReady(index);
    buckets.replace(index, Buffer.of(gradient, "gradient"));
    anyMoved = true;
  }

  /**
   * Says that the gradient at an index of the list is computed. Unless the pass is local, the
   * caller must not touch it until {@link #finish} returns.
   *
   * @throws IllegalStateException if it was already marked in this step, or if the reducer is
   *     weighted and no pass has begun
   */
  public synchronized void markReady(int index) {
    checkNotReady(index);
    checkBegun();
    if (pass == Pass.REDUCING) {
      setReady(index);
    }
    used[index] = 1;
    startFullBuckets();
  }

  /**
   * Waits until all gradients are reduced, and starts the next step. After local passes alone, it
   * reduces what they have accumulated.
   *
   * @throws IllegalStateException if a gradient is not marked in any pass, unless the reducer
   *     {@linkplain Builder#allowUnused allows that}; the step then goes on
   * @throws CclException if a bucket failed
   */
  public void finish() {
    synchronized (this) {
      checkOpen();
      checkBegun();
      checkAllMarked();
      if (pass == Pass.LOCAL) {
        startTally();
      }
    }
    finishStep();
  }

  /**
   * Says that this rank has run out of batches, and takes part in the other ranks' steps, with no
   * samples, until all have called it. After each such step the gradients hold its result, and
   * {@code update} runs, so that this rank's replica and optimiser stay equal to the others. Local
   * passes that no step has reduced yet go into the first step. The reducer can be used again
   * afterwards, as for the next epoch.
   *
   * @param update does what the program does after {@link #finish}, its collective calls included
   * @throws IllegalStateException if the reducer is not weighted, or a step is unfinished
   */
  public void join(Runnable update) {
    Objects.requireNonNull(update, "update");
    while (anyRankIsActive()) {
      finishStep();
      update.run();
    }
  }

  /**
   * Returns whether any rank marked a gradient in the last step that finished. If none did, the
   * optimiser should skip that parameter.
   */
  public synchronized boolean wasUsed(int index) {
    Objects.checkIndex(index, ready.length);
    return allowsUnused ? lastUsed[index] != 0 : steps > 0;
  }

  /**
   * Returns the samples of all ranks and passes in the last step that finished, or 0 if the reducer
   * is not weighted.
   */
  public synchronized long samples() {
    return lastSamples;
  }

  /** Closes the reducer's communicator, but no buffer. A second call does nothing. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    try {
      communicator.close();
    } finally {
      parent.dependents.remove(communicator);
    }
  }

  private void addPass(String method, long samples) {
    checkBetweenSteps(method);
    if (samples < 0 || samples > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "samples is " + samples + ", but must be from 0 to 2^31 - 1");
    }
    // Only marked gradients are rescaled, so a pass that forgot to mark would get a wrong weight.
    checkAllMarked();
    if (samples > 0) {
      if (averages && divisor > 0 && divisor != samples) {
        calls.scale(buckets.select(index -> used[index] != 0), (double) divisor / samples).await();
      }
      divisor = samples;
    }
    tally[SAMPLES] += samples;
    tally[ACTIVE_RANKS] = 1;
  }

  private void startTally() {
    started.add(communicator.async().allReduce(tally, ReduceOp.SUM));
    pass = Pass.REDUCING;
  }

  /** Starts a step for a rank in {@link #join}, and ends it at once if all ranks are. */
  private boolean anyRankIsActive() {
    Request counted;
    synchronized (this) {
      checkBetweenSteps("join");
      checkAllMarked();
      startTally();
      counted = started.getLast();
    }
    counted.await();
    synchronized (this) {
      if (tally[ACTIVE_RANKS] > 0) {
        return true;
      }
      resetStep();
      labelCalls();
      return false;
    }
  }

  private void finishStep() {
    List<Request> requests;
    long[] sums;
    byte[] usedByAny;
    List<Buffer<?>> gradients;
    synchronized (this) {
      for (int index = 0; index < ready.length; index++) {
        if (!ready[index]) {
          setReady(index);
        }
      }
      startFullBuckets();
      if (allowsUnused) {
        started.add(communicator.async().allReduce(DeviceBuffer.wrap(used), ReduceOp.MAX));
      }
      requests = List.copyOf(started);
      sums = tally;
      usedByAny = used;
      gradients = powerSgd == null ? List.of() : buckets.select(_ -> true);
      resetStep();
    }
    Request.awaitAll(requests);
    if (powerSgd != null && residual != null) {
      powerSgd.reduce(communicator, gradients, residual, averages ? ReduceOp.AVG : ReduceOp.SUM);
    }
    synchronized (this) {
      steps++;
      lastSamples = sums[SAMPLES];
      lastUsed = usedByAny;
    }
  }

  private void resetStep() {
    pass = weighted ? Pass.NONE : Pass.REDUCING;
    Arrays.fill(ready, false);
    Arrays.fill(marked, 0);
    started.clear();
    startedBuckets = 0;
    anyMoved = false;
    used = new byte[ready.length];
    tally = new long[2];
    divisor = 0;
  }

  private void setReady(int index) {
    if (anyMoved) {
      buckets.checkDisjoint(index, ready);
    }
    ready[index] = true;
    marked[buckets.bucketOf(index)]++;
  }

  private void startFullBuckets() {
    for (int next = startedBuckets;
        next < marked.length && marked[next] == buckets.gradientsIn(next);
        next++) {
      BufferList members = buckets.members(next);
      Buffer<?> residual = buckets.residual(next);
      long[] sums = tally;
      long own = divisor;
      List<Buffer<?>> unused = buckets.select(next, index -> used[index] == 0);
      started.add(
          weighted || !unused.isEmpty()
              ? calls.scaleAndReduce(members, unused, residual, () -> weight(own, sums[SAMPLES]))
              : calls.reduce(members, residual));
      startedBuckets++;
    }
  }

  /**
   * Returns this rank's factor. Under AVG it is 1, which costs nothing, if all batches are equal.
   */
  private double weight(long ownDivisor, long allSamples) {
    if (weighted && ownDivisor == 0) {
      return 0;
    }
    return weighted && averages ? (double) ownDivisor * communicator.size() / allSamples : 1;
  }

  /** Names the calls from now on by step and bucket, for errors and traces. */
  private void labelCalls() {
    if (powerSgd != null) {
      return; // Its steps differ in their number of calls.
    }
    int count = buckets.size();
    int firstBucket = weighted ? 1 : 0;
    int each = firstBucket + count + (allowsUnused ? 1 : 0);
    long firstStep = steps + 1;
    communicator
        .engine()
        .labelCalls(
            call -> {
              long bucket = call % each - firstBucket;
              String part =
                  bucket < 0
                      ? "counting samples"
                      : bucket < count
                          ? "bucket " + (bucket + 1) + " of " + count
                          : "finding unused gradients";
              return "step " + (firstStep + call / each) + " of the GradientReducer, " + part;
            });
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the reducer is closed");
    }
  }

  private void checkNotReady(int index) {
    checkOpen();
    if (ready[Objects.checkIndex(index, ready.length)]) {
      throw new IllegalStateException(
          "gradient " + index + " is already marked ready: call finish() between steps");
    }
  }

  private void checkBegun() {
    if (pass == Pass.NONE) {
      throw new IllegalStateException(
          "the reducer is weighted: call beginPass(samples) before each backward pass");
    }
  }

  private void checkBetweenSteps(String method) {
    checkOpen();
    if (!weighted) {
      throw new IllegalStateException(method + " needs a reducer whose builder had weighted()");
    }
    if (pass == Pass.REDUCING) {
      throw new IllegalStateException(
          method + " came after beginPass: call finish() first, or accumulate with beginLocalPass");
    }
  }

  private void checkAllMarked() {
    boolean hasNoSamples = weighted && divisor == 0;
    for (int index = 0; index < used.length && !allowsUnused && !hasNoSamples; index++) {
      if (used[index] == 0) {
        throw new IllegalStateException(
            "gradient "
                + index
                + " is not marked ready: mark every one, or build the reducer with allowUnused()");
      }
    }
  }

  /** Collects a reducer's settings, which are the same on all ranks. */
  public static final class Builder {
    private final Communicator parent;
    private final BufferList gradients;
    private ReduceOp op = ReduceOp.AVG;
    private long bucketBytes = 4 << 20;
    private @Nullable Compressor compressor;
    private @Nullable PowerSgd powerSgd;
    private @Nullable Buffer<?> residual;
    private boolean weighted;
    private boolean allowsUnused;

    private Builder(Communicator parent, BufferList gradients) {
      if (gradients.size() == 0) {
        throw new IllegalArgumentException("a reducer needs at least one gradient");
      }
      this.parent = parent;
      this.gradients = gradients;
    }

    /** Sets the operator; AVG by default. */
    public Builder op(ReduceOp op) {
      this.op = Objects.requireNonNull(op, "op");
      return this;
    }

    /** Sets the most bytes in a bucket; 4 MiB by default. A larger gradient goes alone. */
    public Builder bucketBytes(long bytes) {
      if (bytes < 1) {
        throw new IllegalArgumentException("bucketBytes is " + bytes + ", but must be positive");
      }
      this.bucketBytes = bytes;
      return this;
    }

    /**
     * Compresses each bucket as {@link Communicator#allReduceCompressed} does a buffer.
     *
     * @param residual the caller's buffer of the gradients' type, with an element for each of
     *     theirs, end to end in the order of the list; it may be saved or restored between steps
     */
    public Builder compression(Compressor compressor, DeviceBuffer<?> residual) {
      this.residual = Buffer.of(residual, "residual");
      this.compressor = Objects.requireNonNull(compressor, "compressor");
      this.powerSgd = null;
      return this;
    }

    /**
     * Compresses float32 gradients by their shapes, with a residual as for a {@link Compressor}.
     * The work is done in {@link #finish}, for all buckets at once.
     */
    public Builder compression(PowerSgd powerSgd, DeviceBuffer<?> residual) {
      compression(Compressor.none(), residual);
      this.powerSgd = Objects.requireNonNull(powerSgd, "powerSgd");
      return this;
    }

    /**
     * Makes each pass state its number of samples, in {@link #beginPass} or {@link
     * #beginLocalPass}, and allows {@link #join}. Under AVG, a pass computes the mean gradient of
     * its samples, and the result is the mean over the samples of all ranks and passes. Under SUM,
     * gradients are added as they are. It costs one small all-reduce a step.
     */
    public Builder weighted() {
      this.weighted = true;
      return this;
    }

    /**
     * Lets a rank leave gradients unmarked in a step. The reducer then takes them as zeros,
     * whatever their buffers hold, and {@link #wasUsed} tells which no rank marked. A bucket with
     * such a gradient, and those after it, go out only in {@link #finish}. It takes SUM or AVG, and
     * costs one small all-reduce a step.
     */
    public Builder allowUnused() {
      this.allowsUnused = true;
      return this;
    }

    /**
     * Makes the reducer. All ranks call it, as they would {@link Communicator#duplicate}.
     *
     * @throws MismatchException if the ranks' gradients or settings differ
     */
    public GradientReducer build() {
      Arguments.operator(Collective.ALL_REDUCE, op, gradients.get(0).type());
      if ((weighted || allowsUnused) && op != ReduceOp.SUM && op != ReduceOp.AVG) {
        throw new IllegalArgumentException(
            "weighted() and allowUnused() take SUM or AVG, not " + op);
      }
      if (weighted && op == ReduceOp.AVG && !gradients.get(0).type().isFloatingPoint()) {
        throw new IllegalArgumentException(
            "a weighted average takes floating-point gradients: use SUM, and divide by samples()");
      }
      if (compressor != null && residual != null) {
        CompositeOperations.checkCompression(gradients, op, compressor, residual);
        residual.checkOpen();
        if (powerSgd != null) {
          powerSgd.check(gradients.asList(), residual);
        }
      }
      gradients.asList().forEach(Buffer::checkOpen);
      Communicator own = parent.duplicateFor("GradientReducer.build");
      try {
        // Each bucket's call is checked too, but that cannot tell two buckets of equal size apart.
        agree(own, _ -> "the number of gradients", gradients.size());
        agree(
            own,
            List.of("bucketBytes", "weighted (1 if set)", "allowUnused (1 if set)")::get,
            bucketBytes,
            weighted ? 1 : 0,
            allowsUnused ? 1 : 0);
        agree(
            own,
            index -> "the length of gradient " + index,
            gradients.asList().stream().mapToLong(Buffer::count).toArray());
        agree(
            own,
            List.of("PowerSGD's matrixRank", "its plainSteps", "a hash of its shapes")::get,
            powerSgd == null ? new long[3] : powerSgd.settings());
        if (powerSgd != null) {
          powerSgd.synchronize(own);
        }
        return new GradientReducer(own, this);
      } catch (Throwable e) {
        try (own) {
          throw e;
        }
      }
    }

    private static void agree(Communicator own, IntFunction<String> what, long... values) {
      long[] least = values.clone();
      long[] most = values.clone();
      own.allReduce(least, ReduceOp.MIN);
      own.allReduce(most, ReduceOp.MAX);
      int index = Arrays.mismatch(least, most);
      if (index >= 0) {
        throw new MismatchException(
            "GradientReducer: %s is %d on this rank, %d, but %d on another"
                .formatted(
                    what.apply(index),
                    values[index],
                    own.rank(),
                    values[index] == least[index] ? most[index] : least[index]));
      }
    }
  }
}
