package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Operation;
import io.ccl.internal.Transfer;
import io.ccl.spi.Collective;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Records the calls of a step for {@link Communicator#prepare}. Each method checks its arguments as
 * the communicator's method of that name does, and moves no data. Lists and counts are copied;
 * buffers and arrays of data are not, since each run reads and writes them.
 *
 * <p>A receive names its source, and has the type and length of its message: {@link
 * Communicator#ANY_SOURCE} is an {@link IllegalArgumentException}. Once {@code prepare} has
 * returned, every method throws {@link IllegalStateException}.
 */
public final class CallRecorder {
  final List<Operation<?>> collectives = new ArrayList<>();
  final List<Transfer> transfers = new ArrayList<>();

  private final Arguments arguments;
  private final CompositeOperations composites;
  private final Transfers checks;
  private boolean finished;

  CallRecorder(Engine engine, Arguments arguments) {
    this.arguments = arguments;
    this.composites = new CompositeOperations(engine, arguments, false);
    this.checks = new Transfers(engine.messages(), arguments, false);
  }

  /** Records {@link Communicator#allReduce(DeviceBuffer, ReduceOp)}. */
  public <T> void allReduce(DeviceBuffer<T> data, ReduceOp op) {
    reduction(Collective.ALL_REDUCE, data, data, op, 0);
  }

  /** Records {@link Communicator#allReduce(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> void allReduce(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.ALL_REDUCE, in, out, op, 0);
  }

  /** Records {@link Communicator#allReduce(float[], ReduceOp)}. */
  public void allReduce(float[] data, ReduceOp op) {
    allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Records {@link Communicator#allReduce(double[], ReduceOp)}. */
  public void allReduce(double[] data, ReduceOp op) {
    allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Records {@link Communicator#allReduce(int[], ReduceOp)}. */
  public void allReduce(int[] data, ReduceOp op) {
    allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Records {@link Communicator#allReduce(long[], ReduceOp)}. */
  public void allReduce(long[] data, ReduceOp op) {
    allReduce(DeviceBuffer.wrap(data), op);
  }

  /** Records {@link Communicator#allReduceWithLocation}. */
  public <T> void allReduceWithLocation(
      DeviceBuffer<T> values, DeviceBuffer<Long> locations, ReduceOp op) {
    add(composites.withLocation(values, locations, op));
  }

  /** Records {@link Communicator#allReduceBucketed}. */
  public <T> void allReduceBucketed(List<DeviceBuffer<T>> buffers, ReduceOp op) {
    add(composites.bucketed(buffers, op));
  }

  /** Records {@link Communicator#allReduceSharded(DeviceBuffer, ReduceOp)}. */
  public <T> void allReduceSharded(DeviceBuffer<T> data, ReduceOp op) {
    add(composites.sharded(data, op, null));
  }

  /** Records {@link Communicator#allReduceCompressed}. */
  public <T> void allReduceCompressed(
      DeviceBuffer<T> data, ReduceOp op, Compressor compressor, DeviceBuffer<T> residual) {
    add(composites.compressed(data, op, compressor, residual));
  }

  /** Records {@link Communicator#reduceScatterCompressed}. */
  public <T> void reduceScatterCompressed(
      DeviceBuffer<T> in,
      DeviceBuffer<T> out,
      ReduceOp op,
      Compressor compressor,
      DeviceBuffer<T> residual) {
    add(composites.reduceScatterCompressed(in, out, op, compressor, residual));
  }

  /** Records {@link Communicator#allGatherCompressed}. */
  public <T> void allGatherCompressed(
      DeviceBuffer<T> in, DeviceBuffer<T> out, Compressor compressor) {
    add(composites.allGatherCompressed(in, out, compressor));
  }

  /** Records {@link Communicator#broadcast(DeviceBuffer, int)}. */
  public <T> void broadcast(DeviceBuffer<T> data, int root) {
    add(arguments.operation(Collective.BROADCAST, data, data, null, root));
  }

  /** Records {@link Communicator#broadcast(float[], int)}. */
  public void broadcast(float[] data, int root) {
    broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Records {@link Communicator#broadcast(double[], int)}. */
  public void broadcast(double[] data, int root) {
    broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Records {@link Communicator#broadcast(int[], int)}. */
  public void broadcast(int[] data, int root) {
    broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Records {@link Communicator#broadcast(long[], int)}. */
  public void broadcast(long[] data, int root) {
    broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Records {@link Communicator#broadcast(byte[], int)}. */
  public void broadcast(byte[] data, int root) {
    broadcast(DeviceBuffer.wrap(data), root);
  }

  /** Records {@link Communicator#reduce(DeviceBuffer, ReduceOp, int)}. */
  public <T> void reduce(DeviceBuffer<T> data, ReduceOp op, int root) {
    reduction(Collective.REDUCE, data, data, op, root);
  }

  /** Records {@link Communicator#reduce(DeviceBuffer, DeviceBuffer, ReduceOp, int)}. */
  public <T> void reduce(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, ReduceOp op, int root) {
    reduction(Collective.REDUCE, in, out, op, root);
  }

  /** Records {@link Communicator#allGather(DeviceBuffer, DeviceBuffer)}. */
  public <T> void allGather(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    add(arguments.operation(Collective.ALL_GATHER, in, out, null, 0));
  }

  /** Records {@link Communicator#allGather(DeviceBuffer, DeviceBuffer, long[])}. */
  public <T> void allGather(DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts) {
    add(composites.withCounts(Collective.ALL_GATHER, in, out, counts, 0));
  }

  /** Records {@link Communicator#allGather(DeviceBuffer, DeviceBuffer, long[], long[])}. */
  public <T> void allGather(
      DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts, long[] offsets) {
    add(composites.withOffsets(Collective.ALL_GATHER, in, out, counts, offsets, 0));
  }

  /** Records {@link Communicator#reduceScatter(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> void reduceScatter(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.REDUCE_SCATTER, in, out, op, 0);
  }

  /** Records {@link Communicator#reduceScatter(DeviceBuffer, DeviceBuffer, long[], ReduceOp)}. */
  public <T> void reduceScatter(
      DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts, ReduceOp op) {
    add(composites.reduceScatter(in, out, counts, op));
  }

  /** Records {@link Communicator#allToAll(DeviceBuffer, DeviceBuffer)}. */
  public <T> void allToAll(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    add(arguments.operation(Collective.ALL_TO_ALL, in, out, null, 0));
  }

  /** Records {@link Communicator#allToAll(DeviceBuffer, long[], DeviceBuffer, long[])}. */
  public <T> void allToAll(
      DeviceBuffer<T> in, long[] sendCounts, DeviceBuffer<T> out, long[] receiveCounts) {
    add(composites.allToAll(in, sendCounts, out, receiveCounts));
  }

  /**
   * Records {@link Communicator#allToAll(DeviceBuffer, long[], long[], DeviceBuffer, long[],
   * long[])}.
   */
  public <T> void allToAll(
      DeviceBuffer<T> in,
      long[] sendCounts,
      long[] sendOffsets,
      DeviceBuffer<T> out,
      long[] receiveCounts,
      long[] receiveOffsets) {
    add(composites.allToAll(in, sendCounts, sendOffsets, out, receiveCounts, receiveOffsets));
  }

  /** Records {@link Communicator#gather(DeviceBuffer, DeviceBuffer, int)}. */
  public <T> void gather(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, int root) {
    add(arguments.operation(Collective.GATHER, in, out, null, root));
  }

  /** Records {@link Communicator#gather(DeviceBuffer, DeviceBuffer, long[], int)}. */
  public <T> void gather(
      DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, long @Nullable [] counts, int root) {
    add(composites.withCounts(Collective.GATHER, in, out, counts, root));
  }

  /** Records {@link Communicator#gather(DeviceBuffer, DeviceBuffer, long[], long[], int)}. */
  public <T> void gather(
      DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      int root) {
    add(composites.withOffsets(Collective.GATHER, in, out, counts, offsets, root));
  }

  /** Records {@link Communicator#scatter(DeviceBuffer, DeviceBuffer, int)}. */
  public <T> void scatter(@Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, int root) {
    add(arguments.operation(Collective.SCATTER, in, out, null, root));
  }

  /** Records {@link Communicator#scatter(DeviceBuffer, DeviceBuffer, long[], int)}. */
  public <T> void scatter(
      @Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, long @Nullable [] counts, int root) {
    add(composites.withCounts(Collective.SCATTER, in, out, counts, root));
  }

  /** Records {@link Communicator#scatter(DeviceBuffer, DeviceBuffer, long[], long[], int)}. */
  public <T> void scatter(
      @Nullable DeviceBuffer<T> in,
      DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      int root) {
    add(composites.withOffsets(Collective.SCATTER, in, out, counts, offsets, root));
  }

  /** Records {@link Communicator#scan(DeviceBuffer, ReduceOp)}. */
  public <T> void scan(DeviceBuffer<T> data, ReduceOp op) {
    reduction(Collective.SCAN, data, data, op, 0);
  }

  /** Records {@link Communicator#scan(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> void scan(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.SCAN, in, out, op, 0);
  }

  /** Records {@link Communicator#exclusiveScan(DeviceBuffer, ReduceOp)}. */
  public <T> void exclusiveScan(DeviceBuffer<T> data, ReduceOp op) {
    reduction(Collective.EXCLUSIVE_SCAN, data, data, op, 0);
  }

  /** Records {@link Communicator#exclusiveScan(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  public <T> void exclusiveScan(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.EXCLUSIVE_SCAN, in, out, op, 0);
  }

  /** Records {@link Communicator#barrier}. */
  public void barrier() {
    add(Arguments.barrier());
  }

  /** Records {@link Communicator#send(DeviceBuffer, int, long)}. */
  public <T> void send(DeviceBuffer<T> data, int destination, long tag) {
    add(checks.send(data, destination, tag));
  }

  /** Records {@link Communicator#send(List, int, long)}. */
  public <T> void send(List<DeviceBuffer<T>> parts, int destination, long tag) {
    add(checks.send(parts, destination, tag));
  }

  /** Records {@link Communicator#receive(DeviceBuffer, int, long)}. */
  public <T> void receive(DeviceBuffer<T> data, int source, long tag) {
    add(checks.receive(data, Transfer.Fit.EXACT, source, tag));
  }

  /** Records {@link Communicator#receive(List, int, long)}. */
  public <T> void receive(List<DeviceBuffer<T>> parts, int source, long tag) {
    add(checks.receive(parts, source, tag));
  }

  /** Records {@link Communicator#sendReceive}. */
  public void sendReceive(
      DeviceBuffer<?> in, int destination, DeviceBuffer<?> out, int source, long tag) {
    Transfer send = checks.send(in, destination, tag);
    add(checks.receive(out, Transfer.Fit.EXACT, source, tag));
    add(send);
  }

  void finish() {
    finished = true;
  }

  private <T> void reduction(
      Collective collective,
      DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      ReduceOp op,
      int root) {
    arguments.operator(collective, op, Buffer.of(in, "in"));
    add(arguments.operation(collective, in, out, op, root));
  }

  private void add(Operation<?> operation) {
    checkRecording();
    operation.copyArrays();
    collectives.add(operation);
  }

  private void add(Transfer transfer) {
    checkRecording();
    if (transfer.receive.present && transfer.receive.peer == Communicator.ANY_SOURCE) {
      throw new IllegalArgumentException(
          "source is -1, which is ANY_SOURCE, but a prepared receive is paired with its send in"
              + " advance: name its source, or leave the call out if there is no such neighbour");
    }
    transfers.add(transfer);
  }

  private void checkRecording() {
    if (finished) {
      throw new IllegalStateException(
          "the step is already prepared: record its calls inside the function given to prepare");
    }
  }
}
