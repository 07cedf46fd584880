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
  private final int size;
  private final Arguments arguments;
  private final BufferLists lists = new BufferLists();
  private final @Nullable Operation<@Nullable Void> reusable;
  private final AtomicInteger reusableInUse = new AtomicInteger();

  /** If {@code blocking}, the caller passes each operation to {@link #recycle} once it has run. */
  CompositeOperations(Engine engine, Arguments arguments, boolean blocking) {
    this.rank = engine.rank();
    this.size = engine.size();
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
      @Nullable ReduceOp op,
      int root) {
    Buffer<T> input = arguments.input(collective, in, root);
    Buffer<T> output = arguments.output(collective, out, root);
    long[] checked =
        input == null || output == null ? null : checkCounts(collective, input, output, counts);
    var operation = acquire().set(Kind.WITH_COUNTS, collective, input, output, op, root);
    operation.counts = checked;
    return operation;
  }

  private long[] checkCounts(
      Collective collective, Buffer<?> in, Buffer<?> out, long @Nullable [] counts) {
    boolean gathers = collective == Collective.ALL_GATHER || collective == Collective.GATHER;
    Buffer<?> own = gathers ? in : out;
    Buffer<?> whole = gathers ? out : in;
    String call = collective.methodName();
    long[] checked = divide(call, counts, "counts", whole, gathers ? "out" : "in");
    if (own.count() != checked[rank]) {
      throw new IllegalArgumentException(
          "%s: %s has %d elements, but counts[%d], this rank's, is %d"
              .formatted(call, gathers ? "in" : "out", own.count(), rank, checked[rank]));
    }
    long offset = 0;
    for (int i = 0; i < rank; i++) {
      offset += checked[i];
    }
    Arguments.disjointOrAt(own, whole, offset);
    return checked;
  }

  <T> Operation<@Nullable Void> allToAll(
      DeviceBuffer<T> in, long[] sendCounts, DeviceBuffer<T> out, long[] receiveCounts) {
    Buffer<T> input = Buffer.of(in, "in");
    Buffer<T> output = Buffer.of(out, "out");
    Arguments.sameType(input, output);
    divide("allToAll", sendCounts, "sendCounts", input, "in");
    divide("allToAll", receiveCounts, "receiveCounts", output, "out");
    disjoint("allToAll with counts", input, "in", output, "out");
    var operation =
        acquire().set(Kind.ALL_TO_ALL_WITH_COUNTS, Collective.ALL_TO_ALL, input, output, null, 0);
    operation.counts = sendCounts;
    operation.receiveCounts = receiveCounts;
    return operation;
  }

  <T> Operation<ReceivedBlocks<T>> allToAllVariable(DeviceBuffer<T> in, long[] sendCounts) {
    Buffer<T> input = Buffer.of(in, "in");
    Operation<ReceivedBlocks<T>> operation = new Operation<>();
    operation.counts = divide("allToAllVariable", sendCounts, "sendCounts", input, "in");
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
      operation.counts = divide("scatterVariable", counts, "counts", input, "in");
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
    if (hasIllegalName(Objects.requireNonNull(compressor, "compressor"))) {
      throw new IllegalArgumentException(
          "a compressor's name takes 1 to 64 printable ASCII characters");
    }
    for (int i = 0; i < data.size(); i++) {
      Arguments.sameType(data.get(i), residual);
      disjoint("compression", data.get(i), "data", residual, "residual");
    }
    if (!residual.type().isFloatingPoint()) {
      throw new IllegalArgumentException(
          "compression takes floating-point types, not " + residual.type());
    }
    if (residual.count() != data.total()) {
      throw new IllegalArgumentException(
          "the residual has %d elements but the data %d: they must be equal"
              .formatted(residual.count(), data.total()));
    }
  }

  private static void checkLocations(Buffer<?> values, Buffer<?> locations, ReduceOp op) {
    if (Objects.requireNonNull(op, "op") != ReduceOp.MIN && op != ReduceOp.MAX) {
      throw new IllegalArgumentException("allReduceWithLocation takes MIN or MAX, not " + op);
    }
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

  /** Checks that the counts divide a buffer among the ranks, with nothing left over. */
  private long[] divide(
      String call, long @Nullable [] given, String name, Buffer<?> whole, String wholeName) {
    long[] counts = Objects.requireNonNull(given, name);
    if (counts.length != size) {
      throw new IllegalArgumentException(
          "%s: %s has %d entries, but needs one for each of the %d ranks"
              .formatted(call, name, counts.length, size));
    }
    long sum = 0;
    for (int i = 0; i < size; i++) {
      if (counts[i] < 0) {
        throw new IllegalArgumentException(
            "%s: %s[%d] is %d, but must not be negative".formatted(call, name, i, counts[i]));
      }
      sum += counts[i];
      if (sum < 0) {
        throw new IllegalArgumentException("%s: %s add up to 2^63 or more".formatted(call, name));
      }
    }
    if (sum != whole.count()) {
      throw new IllegalArgumentException(
          "%s: %s add up to %d, but %s has %d elements: pass a slice to use a part of it"
              .formatted(call, name, sum, wholeName, whole.count()));
    }
    return counts;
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
