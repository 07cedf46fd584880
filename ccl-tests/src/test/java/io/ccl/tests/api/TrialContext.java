package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.ValueRequest;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/**
 * One rank's random numbers and buffers in a {@link RandomTrial}. All ranks draw the same numbers
 * from {@code shared}, so each knows every input and can compute the expected result. The kind of
 * memory for a buffer, and whether a call blocks, are drawn from {@code own}, and so differ between
 * ranks.
 */
final class TrialContext {
  private static final double[] GUARD = {111, 112, 113};

  final Communicator world;
  final int rank;
  final int size;
  final Random shared;
  final Random own;
  private final List<DeviceBuffer<?>> guarded = new ArrayList<>();

  TrialContext(Communicator world, long seed) {
    this.world = world;
    this.rank = world.rank();
    this.size = world.size();
    this.shared = new Random(seed * 0x9e3779b97f4a7c15L);
    this.own = new Random((shared.nextLong() + rank) * 0x9e3779b97f4a7c15L);
  }

  <V> V oneOf(List<V> choices) {
    return choices.get(shared.nextInt(choices.size()));
  }

  DataType<?> type() {
    return oneOf(DataType.values().subList(0, DataType.FLOAT64.code() + 1));
  }

  DataType<?> floatType() {
    return oneOf(Numbers.FLOATS);
  }

  ReduceOp op() {
    return oneOf(List.of(ReduceOp.SUM, ReduceOp.AVG, ReduceOp.MIN, ReduceOp.MAX));
  }

  int root() {
    return shared.nextInt(size);
  }

  /** Returns a count that is often empty or tiny, and at times longer than a transport's slot. */
  int count() {
    return switch (shared.nextInt(8)) {
      case 0 -> 0;
      case 1, 2 -> shared.nextInt(size + 2);
      case 3, 4 -> shared.nextInt(300);
      case 5, 6 -> (1 << shared.nextInt(4, 14)) + shared.nextInt(-1, 2);
      default -> shared.nextInt(20_000, 70_000);
    };
  }

  long[] counts() {
    long[] counts = new long[size];
    Arrays.setAll(counts, _ -> count());
    return counts;
  }

  /** Returns whole numbers so small that sums over 9 ranks are exact in every type. */
  double[] small(long count) {
    double[] values = new double[(int) count];
    Arrays.setAll(values, _ -> shared.nextInt(15));
    return values;
  }

  double[][] smallByRank(long count) {
    double[][] values = new double[size][];
    Arrays.setAll(values, _ -> small(count));
    return values;
  }

  /** Returns numbers of many magnitudes, whose sum depends on the order. */
  double[][] orderSensitiveByRank(DataType<?> type, int count) {
    double[][] values = new double[size][count];
    for (double[] row : values) {
      Arrays.setAll(
          row,
          _ -> Numbers.stored(type, Math.scalb(shared.nextDouble() - 0.5, shared.nextInt(-6, 8))));
    }
    return values;
  }

  /**
   * Returns a buffer with guard elements on both sides: allocated, on the heap or in native memory.
   */
  <T> DeviceBuffer<T> buffer(DataType<T> type, double[] values) {
    long count = values.length + 2L * GUARD.length;
    DeviceBuffer<T> whole =
        switch (own.nextInt(3)) {
          case 0 -> world.allocate(type, count);
          case 1 -> DeviceBuffer.wrap(type, Numbers.segment(type, count));
          default -> DeviceBuffer.wrap(type, Arena.ofAuto().allocate(count * type.byteSize()));
        };
    Numbers.write(whole, Numbers.join(GUARD, values, GUARD));
    guarded.add(whole);
    return whole.slice(GUARD.length, values.length);
  }

  <T> DeviceBuffer<T> output(DataType<T> type, long count) {
    double[] stale = new double[(int) count];
    Arrays.fill(stale, 127);
    return buffer(type, stale);
  }

  void call(Runnable blocking, Supplier<Request> nonBlocking) {
    if (own.nextBoolean()) {
      blocking.run();
    } else {
      nonBlocking.get().await();
    }
  }

  <V> V result(Supplier<V> blocking, Supplier<ValueRequest<V>> nonBlocking) {
    return own.nextBoolean() ? blocking.get() : nonBlocking.get().result();
  }

  static void expect(double[] expected, DeviceBuffer<?> actual) {
    assertArrayEquals(expected, Numbers.read(actual), actual.toString());
  }

  /** Checks the guard elements, and that no call still holds a buffer. */
  void finish() {
    for (DeviceBuffer<?> whole : guarded) {
      expect(GUARD, whole.slice(0, GUARD.length));
      expect(GUARD, whole.slice(whole.count() - GUARD.length, GUARD.length));
      whole.close();
    }
  }
}
