package io.ccl;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import io.ccl.internal.ElementFormat;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** A weighted sum of rows of a floating-point type, kept in floats unless the type is float64. */
abstract sealed class RowSum {
  static RowSum of(DataType<?> type, int width) {
    return type == DataType.FLOAT64
        ? new Doubles(width)
        : new Floats(ElementFormat.of(type), width);
  }

  abstract void add(MemorySegment rows, long row, float weight);

  /** Writes the sum, which is zero if nothing was added, and starts a new one. */
  abstract void moveTo(MemorySegment rows, long row);

  private static final class Floats extends RowSum {
    private final ElementFormat format;
    private final float[] sum;
    private final float[] term;
    private boolean isEmpty = true;

    Floats(ElementFormat format, int width) {
      this.format = format;
      this.sum = new float[width];
      this.term = new float[width];
    }

    @Override
    void add(MemorySegment rows, long row, float weight) {
      long first = row * term.length;
      if (format == ElementFormat.FLOAT32) {
        MemorySegment.copy(rows, JAVA_FLOAT, first * Float.BYTES, term, 0, term.length);
      } else {
        for (int i = 0; i < term.length; i++) {
          term[i] = format.widenSmallFloat((int) format.getBits(rows, first + i));
        }
      }
      if (isEmpty) {
        for (int i = 0; i < sum.length; i++) {
          sum[i] = weight * term[i];
        }
      } else {
        for (int i = 0; i < sum.length; i++) {
          sum[i] += weight * term[i];
        }
      }
      isEmpty = false;
    }

    @Override
    void moveTo(MemorySegment rows, long row) {
      if (isEmpty) {
        Arrays.fill(sum, 0);
      }
      long first = row * sum.length;
      if (format == ElementFormat.FLOAT32) {
        MemorySegment.copy(sum, 0, rows, JAVA_FLOAT, first * Float.BYTES, sum.length);
      } else {
        for (int i = 0; i < sum.length; i++) {
          format.setBits(rows, first + i, format.narrowSmallFloat(sum[i]));
        }
      }
      isEmpty = true;
    }
  }

  private static final class Doubles extends RowSum {
    private final double[] sum;
    private final double[] term;

    Doubles(int width) {
      this.sum = new double[width];
      this.term = new double[width];
    }

    @Override
    void add(MemorySegment rows, long row, float weight) {
      MemorySegment.copy(rows, JAVA_DOUBLE, row * term.length * Double.BYTES, term, 0, term.length);
      for (int i = 0; i < sum.length; i++) {
        sum[i] += weight * term[i];
      }
    }

    @Override
    void moveTo(MemorySegment rows, long row) {
      MemorySegment.copy(sum, 0, rows, JAVA_DOUBLE, row * sum.length * Double.BYTES, sum.length);
      Arrays.fill(sum, 0);
    }
  }
}
