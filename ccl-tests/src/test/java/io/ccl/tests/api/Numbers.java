package io.ccl.tests.api;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;

/** Reads and writes elements of any type as doubles, and computes expected results sequentially. */
final class Numbers {
  static final List<DataType<?>> FLOATS =
      List.of(DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT32, DataType.FLOAT64);

  private Numbers() {}

  static MemorySegment segment(DataType<?> type, long count) {
    long bytes = count * type.byteSize();
    return MemorySegment.ofArray(new long[(int) (bytes / 8 + 1)]).asSlice(0, bytes);
  }

  static void write(DeviceBuffer<?> buffer, double[] values) {
    DataType<?> type = buffer.type();
    MemorySegment to = segment(type, values.length);
    for (int i = 0; i < values.length; i++) {
      double value = values[i];
      if (type == DataType.FLOAT64) {
        to.setAtIndex(JAVA_DOUBLE, i, value);
      } else if (type == DataType.FLOAT32) {
        to.setAtIndex(JAVA_FLOAT, i, (float) value);
      } else if (type == DataType.FLOAT16) {
        to.setAtIndex(JAVA_SHORT, i, Float.floatToFloat16((float) value));
      } else if (type == DataType.BFLOAT16) {
        to.setAtIndex(JAVA_SHORT, i, DataType.BFloat16.fromFloat((float) value));
      } else {
        switch (type.byteSize()) {
          case 1 -> to.setAtIndex(JAVA_BYTE, i, (byte) (long) value);
          case 2 -> to.setAtIndex(JAVA_SHORT, i, (short) (long) value);
          case 4 -> to.setAtIndex(JAVA_INT, i, (int) (long) value);
          default -> to.setAtIndex(JAVA_LONG, i, (long) value);
        }
      }
    }
    buffer.write(to);
  }

  /** Reads integers as signed, whatever their type. */
  static double[] read(DeviceBuffer<?> buffer) {
    DataType<?> type = buffer.type();
    MemorySegment from = segment(type, buffer.count());
    buffer.read(from);
    double[] values = new double[(int) buffer.count()];
    for (int i = 0; i < values.length; i++) {
      if (type == DataType.FLOAT64) {
        values[i] = from.getAtIndex(JAVA_DOUBLE, i);
      } else if (type == DataType.FLOAT32) {
        values[i] = from.getAtIndex(JAVA_FLOAT, i);
      } else if (type == DataType.FLOAT16) {
        values[i] = Float.float16ToFloat(from.getAtIndex(JAVA_SHORT, i));
      } else if (type == DataType.BFLOAT16) {
        values[i] = Float.intBitsToFloat(from.getAtIndex(JAVA_SHORT, i) << 16);
      } else {
        values[i] =
            switch (type.byteSize()) {
              case 1 -> from.getAtIndex(JAVA_BYTE, i);
              case 2 -> from.getAtIndex(JAVA_SHORT, i);
              case 4 -> from.getAtIndex(JAVA_INT, i);
              default -> (double) from.getAtIndex(JAVA_LONG, i);
            };
      }
    }
    return values;
  }

  /** Rounds as storing in the type does. */
  static double stored(DataType<?> type, double value) {
    if (type == DataType.FLOAT16) {
      return Float.float16ToFloat(Float.floatToFloat16((float) value));
    } else if (type == DataType.BFLOAT16) {
      return DataType.BFloat16.toFloat(DataType.BFloat16.fromFloat((float) value));
    }
    return type.isFloatingPoint() ? computed(type, value) : (double) (long) value;
  }

  /** Rounds as one step of arithmetic does. */
  static double computed(DataType<?> type, double value) {
    return type == DataType.FLOAT64 || !type.isFloatingPoint() ? value : (float) value;
  }

  /** Returns the left fold in rank order of SUM, AVG, MIN, MAX or a scaled sum. */
  static double[] fold(DataType<?> type, ReduceOp op, double[][] byRank) {
    DoubleBinaryOperator combine =
        op == ReduceOp.MIN ? Math::min : op == ReduceOp.MAX ? Math::max : Double::sum;
    double[] result = byRank[0].clone();
    for (int i = 0; i < result.length; i++) {
      for (int rank = 1; rank < byRank.length; rank++) {
        result[i] = computed(type, combine.applyAsDouble(result[i], byRank[rank][i]));
      }
      double factor = computed(type, op.factor());
      result[i] = stored(type, op == ReduceOp.AVG ? result[i] / byRank.length : result[i] * factor);
    }
    return result;
  }

  static double[] join(double[]... parts) {
    return Arrays.stream(parts).flatMapToDouble(Arrays::stream).toArray();
  }

  static double[] block(double[] whole, long[] counts, int index) {
    int from = (int) offset(counts, index);
    return Arrays.copyOfRange(whole, from, from + (int) counts[index]);
  }

  static long offset(long[] counts, int index) {
    return Arrays.stream(counts, 0, index).sum();
  }

  /** Returns the k = ceil(ratio x count) values of the greatest magnitude, and zeros elsewhere. */
  static double[] topK(double[] values, double ratio) {
    double k =
        Math.ceil(BigDecimal.valueOf(ratio).multiply(new BigDecimal(values.length)).doubleValue());
    double[] sorted = Arrays.stream(values).map(Math::abs).sorted().toArray();
    double least = k == 0 ? 0 : sorted[values.length - (int) k];
    double[] picked = Arrays.stream(values).map(v -> Math.abs(v) > least ? v : 0).toArray();
    IntStream.range(0, values.length)
        .filter(i -> Math.abs(values[i]) == least)
        .limit((long) k - Arrays.stream(picked).filter(v -> v != 0).count())
        .forEach(i -> picked[i] = values[i]);
    return picked;
  }
}
