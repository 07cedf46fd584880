package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.internal.Engine;
import io.ccl.internal.Operation;
import io.ccl.internal.Operation.Kind;
import io.ccl.internal.Operation.ReceivedBlocks;
import io.ccl.spi.Collective;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Checks the arguments of the composite calls, and turns them into operations. The blocking and the
 * non-blocking form of a call use the same method.
 */
final class CompositeOperations {
  private final int rank;
  private final BlockChecks blocks;
  private final Arguments arguments;
  private final BufferLists lists = new BufferLists();
  private final @Nullable Operation<@Nullable Void> reusable;
  private final AtomicInteger reusableInUse = new AtomicInteger();

  /** If {@code blocking}, the caller passes each operation to {@link #recycle} once it has run. */
  CompositeOperations(Engine engine, Arguments arguments, boolean blocking) {
    this.rank = engine.rank();
    this.blocks = new BlockChecks(rank, engine.size());
    this.arguments = arguments;
    this.reusable = blocking ? new Operation<>() : null;
  }

  /**
   * The reusable operation is in use during a {@link ShardStep}, or if two threads call at once.
   */
  private Operation<@Nullable Void> acquire() {
    return reusable != null && reusableInUse.compareAndSet(0, 1) ? reusable : new Operation<>();
  }

  @SuppressWarnings("ReferenceEquality")
  void recycle(Operation<?> operation) {
    if (operation == reusable) {
      operation.clear();
      reusableInUse.setRelease(0);
    }
  }

  <T> Operation<@Nullable Void> withCounts(
      Collective collective,
      @Nullable DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      long @Nullable [] counts,
      int root) {
    return uneven(collective, in, out, counts, null, false, root);
  }

  <T> Operation<@Nullable Void> withOffsets(
      Collective collective,
      @Nullable DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      int root) {
    return uneven(collective, in, out, counts, offsets, true, root);
  }

  <T> Operation<@Nullable Void> reduceScatter(
      DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts, ReduceOp op) {
    Arguments.checkType(Collective.REDUCE_SCATTER, op, Buffer.of(in, "in").type());
    for (long count : Objects.requireNonNull(counts, "counts")) {
      Arguments.wholeRecords(op, count);
    }
    var operation = withCounts(Collective.REDUCE_SCATTER, in, out, counts, 0);
    operation.op = op;
    return operation;
  }

  private <T> Operation<@Nullable Void> uneven(
      Collective collective,
      @Nullable DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      boolean hasOffsets,
      int root) {
    Buffer<T> input = arguments.input(collective, in, root);
    Buffer<T> output = arguments.output(collective, out, root);
    if (input == null || output == null) {
      return acquire().set(Kind.WITH_COUNTS, collective, input, output, null, root);
    }
    blocks.check(
        collective,
        input,
        output,
        Objects.requireNonNull(counts, "counts"),
        hasOffsets ? Objects.requireNonNull(offsets, "offsets") : null);
    var operation = acquire().set(Kind.WITH_COUNTS, collective, input, output, null, root);
    operation.counts = counts;
    operation.offsets = offsets;
    return operation;
  }

  <T> Operation<@Nullable Void> allToAll(
      DeviceBuffer<T> in, long[] sendCounts, DeviceBuffer<T> out, long[] receiveCounts) {
    Buffer<T> input = Buffer.of(in, "in");
    Buffer<T> output = Buffer.of(out, "out");
    blocks.divide("allToAll", sendCounts, "sendCounts", input, "in");
    blocks.divide("allToAll", receiveCounts, "receiveCounts", output, "out");
    return exchange(input, sendCounts, output, receiveCounts);
  }

  <T> Operation<@Nullable Void> allToAll(
      DeviceBuffer<T> in,
      long[] sendCounts,
      long[] sendOffsets,
      DeviceBuffer<T> out,
      long[] receiveCounts,
      long[] receiveOffsets) {
    Buffer<T> input = Buffer.of(in, "in");
    Buffer<T> output = Buffer.of(out, "out");
    blocks.place("allToAll", sendCounts, "sendCounts", sendOffsets, "sendOffsets", input, "in");
    blocks.place(
        "allToAll",
        receiveCounts,
        "receiveCounts",
        receiveOffsets,
        "receiveOffsets",
        output,
        "out");
    BlockChecks.refuseOverlap("allToAll", receiveCounts, receiveOffsets);
    var operation = exchange(input, sendCounts, output, receiveCounts);
    operation.offsets = sendOffsets;
    operation.receiveOffsets = receiveOffsets;
    return operation;
  }

  private Operation<@Nullable Void> exchange(
      Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts) {
    Arguments.sameType(in, out);
    disjoint("allToAll with counts", in, "in", out, "out");
    var operation =
        acquire().set(Kind.ALL_TO_ALL_WITH_COUNTS, Collective.ALL_TO_ALL, in, out, null, 0);
    operation.counts = sendCounts;
    operation.receiveCounts = receiveCounts;
    return operation;
  }

  <T> Operation<ReceivedBlocks<T>> allToAllVariable(DeviceBuffer<T> in, long[] sendCounts) {
    Buffer<T> input = Buffer.of(in, "in");
    Operation<ReceivedBlocks<T>> operation = new Operation<>();
    operation.counts = blocks.divide("allToAllVariable", sendCounts, "sendCounts", input, "in");
    return operation.set(Kind.ALL_TO_ALL_VARIABLE, Collective.ALL_TO_ALL, input, null, null, 0);
  }

  <T> Operation<ReceivedBlocks<T>> gatherVariable(
      Collective collective, DeviceBuffer<T> in, int root) {
    arguments.rank(root, "root");
    return new Operation<ReceivedBlocks<T>>()
        .set(Kind.GATHER_VARIABLE, collective, Buffer.of(in, "in"), null, null, root);
  }

  <T> Operation<ReceivedBlocks<T>> scatterVariable(
      DataType<T> type, @Nullable DeviceBuffer<T> in, long @Nullable [] counts, int root) {
    Operation<ReceivedBlocks<T>> operation = new Operation<>();
    operation.type = Objects.requireNonNull(type, "type");
    Buffer<T> input = arguments.input(Collective.SCATTER, in, root);
    if (input != null) {
      if (input.type() != type) {
        throw new IllegalArgumentException(
            "scatterVariable: in holds " + input.type() + ", but type is " + type);
      }
      operation.counts = blocks.divide("scatterVariable", counts, "counts", input, "in");
    }
    return operation.set(Kind.SCATTER_VARIABLE, Collective.SCATTER, input, null, null, root);
  }

  Operation<byte[]> broadcastBytes(byte @Nullable [] data, int root) {
    arguments.rank(root, "root");
    Operation<byte[]> operation = new Operation<>();
    operation.bytes = rank == root ? Objects.requireNonNull(data, "data") : null;
    return operation.set(Kind.BROADCAST_BYTES, Collective.BROADCAST, null, null, null, root);
  }

  Operation<List<byte[]>> allGatherBytes(byte[] data) {
    Operation<List<byte[]>> operation = new Operation<>();
    operation.bytes = Objects.requireNonNull(data, "data");
    return operation.set(Kind.ALL_GATHER_BYTES, Collective.ALL_GATHER, null, null, null, 0);
  }

  Operation<@Nullable Void> scalar(DataType<?> type, long bits, ReduceOp op) {
    Arguments.operator(Collective.ALL_REDUCE, op, type);
    var operation = allReduce(Kind.SCALAR, null, null, op);
    operation.type = type;
    operation.bits = bits;
    return operation;
  }

  Operation<@Nullable Void> withLocation(
      DeviceBuffer<?> values, DeviceBuffer<Long> locations, ReduceOp op) {
    Buffer<?> best = Buffer.of(values, "values");
    Buffer<Long> where = Buffer.of(locations, "locations");
    checkLocations(best, where, op);
    return allReduce(Kind.WITH_LOCATION, best, where, op);
  }

  Operation<@Nullable Void> bucketed(List<? extends DeviceBuffer<?>> buffers, ReduceOp op) {
    Objects.requireNonNull(op, "op");
    BufferList list = lists.of(Objects.requireNonNull(buffers, "buffers"));
    DataType<?> type = list.type();
    if (type != null) {
      Arguments.operator(Collective.ALL_REDUCE, op, type);
    }
    return bucketed(list, op);
  }

  /** The operator is known to suit the list. */
  Operation<@Nullable Void> bucketed(BufferList list, ReduceOp op) {
    var operation = allReduce(Kind.BUCKETED, null, null, op);
    operation.list = list;
    return operation;
  }

  Operation<@Nullable Void> broadcastBucketed(List<? extends DeviceBuffer<?>> buffers, int root) {
    arguments.rank(root, "root");
    BufferList list = lists.of(Objects.requireNonNull(buffers, "buffers"));
    var operation = acquire().set(Kind.BUCKETED, Collective.BROADCAST, null, null, null, root);
    operation.list = list;
    operation.onlyReadsList = rank == root;
    return operation;
  }

  <T> Operation<@Nullable Void> sharded(
      DeviceBuffer<T> data, ReduceOp op, @Nullable ShardStep<T> step) {
    Buffer<T> buffer = Buffer.of(data, "data");
    Arguments.operator(Collective.ALL_REDUCE, op, buffer.type());
    var operation = allReduce(Kind.SHARDED, null, buffer, op);
    operation.step = step;
    return operation;
  }

  <T> Operation<@Nullable Void> compressed(
      DeviceBuffer<T> data, ReduceOp op, Compressor compressor, DeviceBuffer<T> residual) {
    Buffer<T> kept = Buffer.of(residual, "residual");
    BufferList list = lists.of(Buffer.of(data, "data"));
    checkCompression(list, op, compressor, kept);
    return compressed(list, op, compressor, kept);
  }

  /** The arguments have passed {@link #checkCompression}. */
  Operation<@Nullable Void> compressed(
      BufferList data, ReduceOp op, Compressor compressor, Buffer<?> residual) {
    var operation = allReduce(Kind.COMPRESSED, null, residual, op);
    operation.list = data;
    operation.compressor = compressor;
    return operation;
  }

  <T> Operation<@Nullable Void> reduceScatterCompressed(
      DeviceBuffer<T> in,
      DeviceBuffer<T> out,
      ReduceOp op,
      Compressor compressor,
      DeviceBuffer<T> residual) {
    Buffer<T> kept = Buffer.of(residual, "residual");
    checkCompression(lists.of(Buffer.of(in, "in")), op, compressor, kept);
    disjoint("compression", Buffer.of(out, "out"), "out", kept, "residual");
    var operation = compressedShards(Collective.REDUCE_SCATTER, in, out, compressor);
    operation.op = op;
    operation.list = lists.of(kept);
    return operation;
  }

  <T> Operation<@Nullable Void> allGatherCompressed(
      DeviceBuffer<T> in, DeviceBuffer<T> out, Compressor compressor) {
    checkCompressor(compressor, Buffer.of(in, "in").type());
    return compressedShards(Collective.ALL_GATHER, in, out, compressor);
  }

  private <T> Operation<@Nullable Void> compressedShards(
      Collective collective, DeviceBuffer<T> in, DeviceBuffer<T> out, Compressor compressor) {
    var operation = arguments.operation(collective, in, out, null, 0);
    operation.kind = Kind.COMPRESSED_SHARDS;
    operation.compressor = compressor;
    return operation;
  }

  private Operation<@Nullable Void> allReduce(
      Kind kind, @Nullable Buffer<?> in, @Nullable Buffer<?> out, ReduceOp op) {
    return acquire().set(kind, Collective.ALL_REDUCE, in, out, op, 0);
  }

  static void checkCompression(
      BufferList data, ReduceOp op, Compressor compressor, Buffer<?> residual) {
    if (Objects.requireNonNull(op, "op") != ReduceOp.SUM && op != ReduceOp.AVG) {
      throw new IllegalArgumentException(
          "compression takes SUM or AVG, not "
              + op
              + ": only a sum can make up for what was held back");
    }
    for (int i = 0; i < data.size(); i++) {
      Arguments.sameType(data.get(i), residual);
      disjoint("compression", data.get(i), "data", residual, "residual");
    }
    checkCompressor(compressor, residual.type());
    if (residual.count() != data.total()) {
      throw new IllegalArgumentException(
          "the residual has %d elements but the data %d: they must be equal"
              .formatted(residual.count(), data.total()));
    }
  }

  private static void checkCompressor(Compressor compressor, DataType<?> type) {
    if (hasIllegalName(Objects.requireNonNull(compressor, "compressor"))) {
      throw new IllegalArgumentException(
          "a compressor's name takes 1 to 64 printable ASCII characters");
    }
    if (!type.isFloatingPoint()) {
      throw new IllegalArgumentException("compression takes floating-point types, not " + type);
    }
    if (type.byteSize() == 1) {
      throw new IllegalArgumentException(
          type + " cannot hold a residual: reduce it without a compressor, or compress float32");
    }
  }

  private static void checkLocations(Buffer<?> values, Buffer<?> locations, ReduceOp op) {
    if (Objects.requireNonNull(op, "op") != ReduceOp.MIN && op != ReduceOp.MAX) {
      throw new IllegalArgumentException("allReduceWithLocation takes MIN or MAX, not " + op);
    }
    Arguments.checkType(Collective.ALL_REDUCE, op, values.type());
    if (locations.type() != DataType.INT64) {
      throw new IllegalArgumentException("locations must be int64, not " + locations.type());
    }
    if (values.count() != locations.count()) {
      throw new IllegalArgumentException(
          "allReduceWithLocation: values has %d elements but locations has %d: they must be equal"
              .formatted(values.count(), locations.count()));
    }
    disjoint("allReduceWithLocation", values, "values", locations, "locations");
  }

  private static void disjoint(
      String call, Buffer<?> one, String oneName, Buffer<?> other, String otherName) {
    if (one.overlap(other)) {
      throw new IllegalArgumentException(
          "%s: %s and %s overlap: use separate buffers".formatted(call, oneName, otherName));
    }
  }

  private static boolean hasIllegalName(Compressor compressor) {
    String name;
    try {
      name = compressor.name();
    } catch (Throwable e) {
      // The call asks for the name again, and can then fail on all ranks. Failing here would leave
      // the other ranks waiting.
      return false;
    }
    return !isPrintable(name);
  }

  private static boolean isPrintable(String name) {
    for (int i = 0; i < name.length(); i++) {
      if (name.charAt(i) < ' ' || name.charAt(i) > '~') {
        return false;
      }
    }
    return !name.isEmpty() && name.length() <= 64;
  }
}
