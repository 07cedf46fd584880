package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.internal.Engine;
import io.ccl.spi.Collective;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks the arguments of the calls that are made of several collectives, for both their forms. */
final class CompositeArguments {
  private final int rank;
  private final int size;
  private final Arguments arguments;
  private final BufferLists lists = new BufferLists();

  CompositeArguments(Engine engine, Arguments arguments) {
    this.rank = engine.rank();
    this.size = engine.size();
    this.arguments = arguments;
  }

  /** Checks a call with uneven blocks, and returns the counts, or null if this rank needs none. */
  long @Nullable [] counts(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long @Nullable [] counts) {
    if (in == null || out == null) {
      return null;
    }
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

  void allToAll(Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts) {
    Arguments.sameType(in, out);
    divide("allToAll", sendCounts, "sendCounts", in, "in");
    divide("allToAll", receiveCounts, "receiveCounts", out, "out");
    disjoint("allToAll with counts", in, "in", out, "out");
  }

  <T> Buffer<T> allToAllVariable(DeviceBuffer<T> in, long[] sendCounts) {
    Buffer<T> input = Buffer.of(in, "in");
    divide("allToAllVariable", sendCounts, "sendCounts", input, "in");
    return input;
  }

  <T> Buffer<T> gatherVariable(DeviceBuffer<T> in, int root) {
    arguments.rank(root, "root");
    return Buffer.of(in, "in");
  }

  /** Returns the input, or null off the root. */
  <T> @Nullable Buffer<T> scatterVariable(
      DataType<T> type, @Nullable DeviceBuffer<T> in, long @Nullable [] counts, int root) {
    Objects.requireNonNull(type, "type");
    Buffer<T> input = arguments.input(Collective.SCATTER, in, root);
    if (input != null) {
      if (input.type() != type) {
        throw new IllegalArgumentException(
            "scatterVariable: in holds " + input.type() + ", but type is " + type);
      }
      divide("scatterVariable", counts, "counts", input, "in");
    }
    return input;
  }

  /** Returns the data, or null off the root. */
  byte @Nullable [] broadcastBytes(byte @Nullable [] data, int root) {
    arguments.rank(root, "root");
    return rank == root ? Objects.requireNonNull(data, "data") : null;
  }

  BufferList bucketed(List<? extends DeviceBuffer<?>> buffers, ReduceOp op) {
    Objects.requireNonNull(op, "op");
    BufferList list = lists.of(Objects.requireNonNull(buffers, "buffers"));
    DataType<?> type = list.type();
    if (type != null) {
      Arguments.operator(Collective.ALL_REDUCE, op, type);
    }
    return list;
  }

  BufferList compressed(Buffer<?> data, ReduceOp op, Compressor compressor, Buffer<?> residual) {
    BufferList list = lists.of(data);
    compressed(list, op, compressor, residual);
    return list;
  }

  static void compressed(BufferList data, ReduceOp op, Compressor compressor, Buffer<?> residual) {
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

  static <T> Buffer<T> reduced(DeviceBuffer<T> data, ReduceOp op) {
    Buffer<T> buffer = Buffer.of(data, "data");
    Arguments.operator(Collective.ALL_REDUCE, op, buffer.type());
    return buffer;
  }

  static void withLocation(Buffer<?> values, Buffer<?> locations, ReduceOp op) {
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
