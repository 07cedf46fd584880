package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.spi.Collective;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.function.Supplier;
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
 */
public final class GradientReducer implements AutoCloseable {
  private final Communicator communicator;
  private final List<Bucket> buckets;
  private final int[] bucketOf;
  private final boolean[] ready;
  private final int[] marked;
  private final List<Request> started = new ArrayList<>();
  private boolean closed;

  private record Bucket(int gradients, Supplier<Request> start) {}

  private GradientReducer(Communicator communicator, Builder plan) {
    this.communicator = communicator;
    List<Buffer<?>> gradients = plan.gradients.asList();
    buckets = new ArrayList<>();
    bucketOf = new int[gradients.size()];
    ready = new boolean[gradients.size()];
    long offset = plan.gradients.total();
    for (int end = gradients.size(); end > 0; ) {
      int first = end - 1;
      long bytes = gradients.get(first).bytes();
      while (first > 0 && bytes + gradients.get(first - 1).bytes() <= plan.bucketBytes) {
        bytes += gradients.get(--first).bytes();
      }
      BufferList members = new BufferList(gradients.subList(first, end));
      offset -= members.total();
      Arrays.fill(bucketOf, first, end, buckets.size());
      buckets.add(new Bucket(members.size(), plan.call(communicator.async(), members, offset)));
      end = first;
    }
    marked = new int[buckets.size()];
    int each = buckets.size();
    communicator.labelCalls(
        call ->
            ("step " + (call / each + 1) + " of the GradientReducer")
                + (", bucket " + (call % each + 1) + " of " + each));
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

  /** Returns the number of buckets, which is the number of calls in a step. */
  public int buckets() {
    return buckets.size();
  }

  /**
   * Says that the gradient at an index of the list is computed. The caller must not touch it until
   * {@link #finish} returns.
   *
   * @throws IllegalStateException if it was already marked in this step
   */
  public synchronized void markReady(int index) {
    checkOpen();
    if (ready[Objects.checkIndex(index, ready.length)]) {
      throw new IllegalStateException(
          "gradient " + index + " is already marked ready: call finish() between steps");
    }
    ready[index] = true;
    marked[bucketOf[index]]++;
    startFullBuckets();
  }

  /**
   * Waits until all gradients are reduced, and starts the next step.
   *
   * @throws IllegalStateException if a gradient is not marked; the step then goes on
   * @throws CclException if a bucket failed
   */
  public void finish() {
    List<Request> requests;
    synchronized (this) {
      checkOpen();
      for (int index = 0; index < ready.length; index++) {
        if (!ready[index]) {
          throw new IllegalStateException(
              "gradient "
                  + index
                  + " is not marked ready: mark every one, as zeros if it is unused");
        }
      }
      startFullBuckets();
      requests = List.copyOf(started);
      started.clear();
      Arrays.fill(ready, false);
      Arrays.fill(marked, 0);
    }
    Request.awaitAll(requests);
  }

  /** Closes the reducer's communicator, but no buffer. A second call does nothing. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    communicator.close();
  }

  private void startFullBuckets() {
    for (int next = started.size();
        next < marked.length && marked[next] == buckets.get(next).gradients();
        next++) {
      started.add(buckets.get(next).start().get());
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the reducer is closed");
    }
  }

  /** Collects a reducer's settings, which are the same on all ranks. */
  public static final class Builder {
    private final Communicator parent;
    private final BufferList gradients;
    private ReduceOp op = ReduceOp.AVG;
    private long bucketBytes = 4 << 20;
    private @Nullable Compressor compressor;
    private @Nullable Buffer<?> residual;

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
      return this;
    }

    /**
     * Makes the reducer. All ranks call it, as they would {@link Communicator#duplicate}.
     *
     * @throws MismatchException if the ranks' gradients or buckets differ in size
     */
    public GradientReducer build() {
      Arguments.operator(Collective.ALL_REDUCE, op, gradients.get(0).type());
      if (compressor != null && residual != null) {
        CompositeOperations.checkCompression(gradients, op, compressor, residual);
        residual.checkOpen();
      }
      gradients.asList().forEach(Buffer::checkOpen);
      Communicator own = parent.duplicateFor("GradientReducer.build");
      try {
        // Each bucket's call is checked too, but that cannot tell two buckets of equal size apart.
        agree(own, _ -> "the number of gradients", gradients.size());
        agree(own, _ -> "bucketBytes", bucketBytes);
        agree(
            own,
            index -> "the length of gradient " + index,
            gradients.asList().stream().mapToLong(Buffer::count).toArray());
        return new GradientReducer(own, this);
      } catch (Throwable e) {
        try (own) {
          throw e;
        }
      }
    }

    private Supplier<Request> call(AsyncCommunicator async, BufferList members, long offset) {
      ReduceOp operator = op;
      Compressor chosen = compressor;
      if (chosen == null || residual == null) {
        return () -> async.bucketed(members, operator);
      }
      Buffer<?> part = residual.slice(offset, members.total());
      return () -> async.compressed(members, operator, chosen, part);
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
