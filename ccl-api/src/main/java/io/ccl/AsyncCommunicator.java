package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Operation;
import io.ccl.internal.Pending;
import io.ccl.internal.Transfer.Fit;
import io.ccl.spi.Collective;
import java.util.List;
import java.util.Objects;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The non-blocking forms of a {@link Communicator}'s calls. Each checks its arguments, and returns
 * a request that a background thread works on while the caller computes.
 *
 * <p>Collectives run in the order made, blocking or not, and a non-blocking call matches a blocking
 * one on another rank. Messages are matched in the order made, and wait for no collective.
 *
 * <p>A pending call owns its buffers. Closing one, passing what it writes to another call, or
 * passing what it reads to a call that writes it, is an {@link IllegalStateException}; so is having
 * more than 65,536 calls pending. A buffer over a confined segment is an {@link
 * IllegalArgumentException}, since the background thread may not touch it. If an arena is closed
 * under a pending call, the communicator fails. Lists, counts and the arrays of the {@code Bytes}
 * calls are copied, and may be changed at once.
 */
public final class AsyncCommunicator {
  private final Engine engine;
  private final Arguments arguments;
  private final CompositeOperations composites;
  private final Transfers transfers;

  AsyncCommunicator(Engine engine, Arguments arguments) {
    this.engine = engine;
    this.arguments = arguments;
    this.composites = new CompositeOperations(engine, arguments, false);
    this.transfers = new Transfers(engine.messages(), arguments, false);
  }

  /** Starts {@link Communicator#allReduce(DeviceBuffer, ReduceOp)}. */
  public <T> Request allReduce(DeviceBuffer<T> data, ReduceOp op) {
    return reduction(Collective.ALL_REDUCE, data, data, op, 0);
  }

  /** Starts {@link Communicator#allReduce(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> Request allReduce(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    return reduction(Collective.ALL_REDUCE, in, out, op, 0);
  }

  /** Starts {@link Communicator#allReduce(float[], ReduceOp)}. */
  public Request allReduce(float[] data, ReduceOp op) {
    return allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Starts {@link Communicator#allReduce(double[], ReduceOp)}. */
  public Request allReduce(double[] data, ReduceOp op) {
    return allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Starts {@link Communicator#allReduce(int[], ReduceOp)}. */
  public Request allReduce(int[] data, ReduceOp op) {
    return allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Starts {@link Communicator#allReduce(long[], ReduceOp)}. */
  public Request allReduce(long[] data, ReduceOp op) {
    return allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Starts {@link Communicator#allReduce(int, ReduceOp)}. */
  public ValueRequest<Integer> allReduce(int value, ReduceOp op) {
    return scalar(DataType.INT32, value, op, bits -> (int) bits);
  }

  /** Starts {@link Communicator#allReduce(long, ReduceOp)}. */
  public ValueRequest<Long> allReduce(long value, ReduceOp op) {
    return scalar(DataType.INT64, value, op, bits -> bits);
  }

  /** Starts {@link Communicator#allReduce(float, ReduceOp)}. */
  public ValueRequest<Float> allReduce(float value, ReduceOp op) {
    return scalar(
        DataType.FLOAT32,
        Float.floatToRawIntBits(value),
        op,
        bits -> Float.intBitsToFloat((int) bits));
  }

  /** Starts {@link Communicator#allReduce(double, ReduceOp)}. */
  public ValueRequest<Double> allReduce(double value, ReduceOp op) {
    return scalar(
        DataType.FLOAT64, Double.doubleToRawLongBits(value), op, Double::longBitsToDouble);
  }

  /** Starts {@link Communicator#allReduceWithLocation}. */
  public <T> Request allReduceWithLocation(
      DeviceBuffer<T> values, DeviceBuffer<Long> locations, ReduceOp op) {
    return request(composites.withLocation(values, locations, op));
  }

  /** Starts {@link Communicator#allReduceBucketed}. */
  public <T> Request allReduceBucketed(List<DeviceBuffer<T>> buffers, ReduceOp op) {
    return request(composites.bucketed(buffers, op));
  }

  /** Starts {@link Communicator#allReduceSharded(DeviceBuffer, ReduceOp)}. */
  public <T> Request allReduceSharded(DeviceBuffer<T> data, ReduceOp op) {
    return request(composites.sharded(data, op, null));
  }

  /**
   * Starts {@link Communicator#allReduceSharded(DeviceBuffer, ReduceOp, ShardStep)}. The step runs
   * on the background thread or on one that waits, and its calls come before any that are queued.
   */
  public <T> Request allReduceSharded(DeviceBuffer<T> data, ReduceOp op, ShardStep<T> step) {
    return request(composites.sharded(data, op, Objects.requireNonNull(step, "step")));
  }

  /** Starts {@link Communicator#allReduceCompressed}. */
  public <T> Request allReduceCompressed(
      DeviceBuffer<T> data, ReduceOp op, Compressor compressor, DeviceBuffer<T> residual) {
    return request(composites.compressed(data, op, compressor, residual));
  }

  /** Starts {@link Communicator#reduceScatterCompressed}. */
  public <T> Request reduceScatterCompressed(
      DeviceBuffer<T> in,
      DeviceBuffer<T> out,
      ReduceOp op,
      Compressor compressor,
      DeviceBuffer<T> residual) {
    return request(composites.reduceScatterCompressed(in, out, op, compressor, residual));
  }

  /** Starts {@link Communicator#allGatherCompressed}. */
  public <T> Request allGatherCompressed(
      DeviceBuffer<T> in, DeviceBuffer<T> out, Compressor compressor) {
    return request(composites.allGatherCompressed(in, out, compressor));
  }

  /** Starts {@link Communicator#broadcast(DeviceBuffer, int)}. */
  public <T> Request broadcast(DeviceBuffer<T> data, int root) {
    return movement(Collective.BROADCAST, data, data, root);
  }

  /** Starts {@link Communicator#broadcastBucketed}. */
  public <T> Request broadcastBucketed(List<DeviceBuffer<T>> buffers, int root) {
    return request(composites.broadcastBucketed(buffers, root));
  }

  /** Starts {@link Communicator#broadcast(float[], int)}. */
  public Request broadcast(float[] data, int root) {
    return broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Starts {@link Communicator#broadcast(double[], int)}. */
  public Request broadcast(double[] data, int root) {
    return broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Starts {@link Communicator#broadcast(int[], int)}. */
  public Request broadcast(int[] data, int root) {
    return broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Starts {@link Communicator#broadcast(long[], int)}. */
  public Request broadcast(long[] data, int root) {
    return broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Starts {@link Communicator#broadcast(byte[], int)}. */
  public Request broadcast(byte[] data, int root) {
    return broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Starts {@link Communicator#broadcastBytes}. */
  public ValueRequest<byte[]> broadcastBytes(byte @Nullable [] data, int root) {
    return new ValueRequest<>(submit(composites.broadcastBytes(data, root)));
  }

  /** Starts {@link Communicator#reduce(DeviceBuffer, ReduceOp, int)}. */
  public <T> Request reduce(DeviceBuffer<T> data, ReduceOp op, int root) {
    return reduction(Collective.REDUCE, data, data, op, root);
  }

  /** Starts {@link Communicator#reduce(DeviceBuffer, DeviceBuffer, ReduceOp, int)}. */
  public <T> Request reduce(
      DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, ReduceOp op, int root) {
    return reduction(Collective.REDUCE, in, out, op, root);
  }

  /** Starts {@link Communicator#allGather(DeviceBuffer, DeviceBuffer)}. */
  public <T> Request allGather(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    return movement(Collective.ALL_GATHER, in, out, 0);
  }

  /** Starts {@link Communicator#allGather(DeviceBuffer, DeviceBuffer, long[])}. */
  public <T> Request allGather(DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts) {
    return request(composites.withCounts(Collective.ALL_GATHER, in, out, counts, 0));
  }

  /** Starts {@link Communicator#allGather(DeviceBuffer, DeviceBuffer, long[], long[])}. */
  public <T> Request allGather(
      DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts, long[] offsets) {
    return request(composites.withOffsets(Collective.ALL_GATHER, in, out, counts, offsets, 0));
  }

  /** Starts {@link Communicator#allGatherVariable}. */
  public <T> ValueRequest<Blocks<T>> allGatherVariable(DeviceBuffer<T> in) {
    return blocks(composites.gatherVariable(Collective.ALL_GATHER, in, 0));
  }

  /** Starts {@link Communicator#allGatherBytes}. */
  public ValueRequest<List<byte[]>> allGatherBytes(byte[] data) {
    return new ValueRequest<>(submit(composites.allGatherBytes(data)));
  }

  /** Starts {@link Communicator#reduceScatter(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> Request reduceScatter(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    return reduction(Collective.REDUCE_SCATTER, in, out, op, 0);
  }

  /** Starts {@link Communicator#reduceScatter(DeviceBuffer, DeviceBuffer, long[], ReduceOp)}. */
  public <T> Request reduceScatter(
      DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts, ReduceOp op) {
    return request(composites.reduceScatter(in, out, counts, op));
  }

  /** Starts {@link Communicator#allToAll(DeviceBuffer, DeviceBuffer)}. */
  public <T> Request allToAll(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    return movement(Collective.ALL_TO_ALL, in, out, 0);
  }

  /** Starts {@link Communicator#allToAll(DeviceBuffer, long[], DeviceBuffer, long[])}. */
  public <T> Request allToAll(
      DeviceBuffer<T> in, long[] sendCounts, DeviceBuffer<T> out, long[] receiveCounts) {
    return request(composites.allToAll(in, sendCounts, out, receiveCounts));
  }

  /**
   * Starts {@link Communicator#allToAll(DeviceBuffer, long[], long[], DeviceBuffer, long[],
   * long[])}.
   */
  public <T> Request allToAll(
      DeviceBuffer<T> in,
      long[] sendCounts,
      long[] sendOffsets,
      DeviceBuffer<T> out,
      long[] receiveCounts,
      long[] receiveOffsets) {
    return request(
        composites.allToAll(in, sendCounts, sendOffsets, out, receiveCounts, receiveOffsets));
  }

  /** Starts {@link Communicator#allToAllVariable}. */
  public <T> ValueRequest<Blocks<T>> allToAllVariable(DeviceBuffer<T> in, long[] sendCounts) {
    return blocks(composites.allToAllVariable(in, sendCounts));
  }

  /** Starts {@link Communicator#gather(DeviceBuffer, DeviceBuffer, int)}. */
  public <T> Request gather(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, int root) {
    return movement(Collective.GATHER, in, out, root);
  }

  /** Starts {@link Communicator#gather(DeviceBuffer, DeviceBuffer, long[], int)}. */
  public <T> Request gather(
      DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, long @Nullable [] counts, int root) {
    return request(composites.withCounts(Collective.GATHER, in, out, counts, root));
  }

  /** Starts {@link Communicator#gather(DeviceBuffer, DeviceBuffer, long[], long[], int)}. */
  public <T> Request gather(
      DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      int root) {
    return request(composites.withOffsets(Collective.GATHER, in, out, counts, offsets, root));
  }

  /** Starts {@link Communicator#gatherVariable}. */
  public <T> ValueRequest<Blocks<T>> gatherVariable(DeviceBuffer<T> in, int root) {
    return blocks(composites.gatherVariable(Collective.GATHER, in, root));
  }

  /** Starts {@link Communicator#scatter(DeviceBuffer, DeviceBuffer, int)}. */
  public <T> Request scatter(@Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, int root) {
    return movement(Collective.SCATTER, in, out, root);
  }

  /** Starts {@link Communicator#scatter(DeviceBuffer, DeviceBuffer, long[], int)}. */
  public <T> Request scatter(
      @Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, long @Nullable [] counts, int root) {
    return request(composites.withCounts(Collective.SCATTER, in, out, counts, root));
  }

  /** Starts {@link Communicator#scatter(DeviceBuffer, DeviceBuffer, long[], long[], int)}. */
  public <T> Request scatter(
      @Nullable DeviceBuffer<T> in,
      DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      int root) {
    return request(composites.withOffsets(Collective.SCATTER, in, out, counts, offsets, root));
  }

  /** Starts {@link Communicator#scatterVariable}. */
  public <T> ValueRequest<Blocks<T>> scatterVariable(
      DataType<T> type, @Nullable DeviceBuffer<T> in, long @Nullable [] counts, int root) {
    return blocks(composites.scatterVariable(type, in, counts, root));
  }

  /** Starts {@link Communicator#scan(DeviceBuffer, ReduceOp)}. */
  public <T> Request scan(DeviceBuffer<T> data, ReduceOp op) {
    return reduction(Collective.SCAN, data, data, op, 0);
  }

  /** Starts {@link Communicator#scan(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> Request scan(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    return reduction(Collective.SCAN, in, out, op, 0);
  }

  /** Starts {@link Communicator#exclusiveScan(DeviceBuffer, ReduceOp)}. */
  public <T> Request exclusiveScan(DeviceBuffer<T> data, ReduceOp op) {
    return reduction(Collective.EXCLUSIVE_SCAN, data, data, op, 0);
  }

  /** Starts {@link Communicator#exclusiveScan(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> Request exclusiveScan(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    return reduction(Collective.EXCLUSIVE_SCAN, in, out, op, 0);
  }

  /** Starts {@link Communicator#barrier}. */
  public Request barrier() {
    return request(Arguments.barrier());
  }

  /** Starts {@link Communicator#send(DeviceBuffer, int, long)}. */
  public <T> Request send(DeviceBuffer<T> data, int destination, long tag) {
    return new Request(engine.messages().start(transfers.send(data, destination, tag)));
  }

  /** Starts {@link Communicator#send(List, int, long)}. */
  public <T> Request send(List<DeviceBuffer<T>> parts, int destination, long tag) {
    return new Request(engine.messages().start(transfers.send(parts, destination, tag)));
  }

  /** Starts {@link Communicator#receive(DeviceBuffer, int, long)}. */
  public <T> ValueRequest<Received> receive(DeviceBuffer<T> data, int source, long tag) {
    return new ValueRequest<>(
        engine.messages().start(transfers.receive(data, Fit.EXACT, source, tag)), Received::new);
  }

  /** Starts {@link Communicator#receive(List, int, long)}. */
  public <T> ValueRequest<Received> receive(List<DeviceBuffer<T>> parts, int source, long tag) {
    return new ValueRequest<>(
        engine.messages().start(transfers.receive(parts, source, tag)), Received::new);
  }

  /** Starts {@link Communicator#receiveVariable}. */
  public <T> ValueRequest<Message<T>> receiveVariable(DataType<T> type, int source, long tag) {
    return new ValueRequest<>(
        engine.messages().start(transfers.receiveVariable(type, source, tag)), Message<T>::new);
  }

  /** Starts {@link Communicator#receiveUpTo(DeviceBuffer, int, long)}. */
  public <T> ValueRequest<Received> receiveUpTo(DeviceBuffer<T> room, int source, long tag) {
    return new ValueRequest<>(
        engine.messages().start(transfers.receive(room, Fit.UP_TO, source, tag)), Received::new);
  }

  /** Starts {@link Communicator#sendReceive(DeviceBuffer, int, DeviceBuffer, int, long)}. */
  public ValueRequest<Received> sendReceive(
      DeviceBuffer<?> in, int destination, DeviceBuffer<?> out, int source, long tag) {
    return new ValueRequest<>(
        engine.messages().start(transfers.sendReceive(in, destination, out, source, tag)),
        Received::new);
  }

  private <V> ValueRequest<V> scalar(
      DataType<?> type, long bits, ReduceOp op, LongFunction<V> box) {
    Operation<?> operation = composites.scalar(type, bits, op);
    return new ValueRequest<>(submit(operation), () -> box.apply(operation.bits));
  }

  private <T> ValueRequest<Blocks<T>> blocks(Operation<Operation.ReceivedBlocks<T>> operation) {
    return new ValueRequest<>(submit(operation), Blocks<T>::new);
  }

  private Request request(Operation<?> operation) {
    return new Request(submit(operation));
  }

  private <R extends @Nullable Object> Pending<R> submit(Operation<R> operation) {
    operation.copyArrays();
    return engine.submit(operation);
  }

  private <T> Request reduction(
      Collective collective,
      DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      ReduceOp op,
      int root) {
    arguments.operator(collective, op, Buffer.of(in, "in"));
    return request(arguments.operation(collective, in, out, op, root));
  }

  private <T> Request movement(
      Collective collective,
      @Nullable DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      int root) {
    return request(arguments.operation(collective, in, out, null, root));
  }
}
