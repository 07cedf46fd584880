package io.ccl;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * PowerSGD's arithmetic for one gradient. M is this rank's gradient plus its residual, row by row.
 * The factors P and Q lie column by column in arrays that all matrices share.
 *
 * @param index the gradient's place in the reducer's list
 */
record LowRankMatrix(int index, int rows, int columns, int rank, int pStart, int qStart) {
  /** A column of P that keeps less than this share of its length is only rounding error. */
  private static final double NEGLIGIBLE = 1e-5;

  private static final int CHUNK_ELEMENTS = 1 << 14;

  /**
   * Takes a row of M. If the caller writes, it leaves the new residual there, and the result in the
   * other.
   */
  private interface RowAction {
    void accept(int row, float[] values, float[] other);
  }

  /** Sets P to M Q. */
  void computeP(DeviceBuffer<?> gradient, DeviceBuffer<?> residual, float[] q, float[] p) {
    float[][] factor = columnsOf(q);
    forEachRow(
        gradient,
        residual,
        false,
        (row, values, _) -> {
          for (int k = 0; k < rank; k++) {
            p[pStart + k * rows + row] = dot(values, factor[k]);
          }
        });
  }

  /** Gram-Schmidt. A column that depends on the earlier ones becomes zero. */
  void orthonormalize(float[] p) {
    for (int column = pStart; column < pStart + rank * rows; column += rows) {
      double before = Math.sqrt(dot(p, column, column, rows));
      for (int earlier = pStart; earlier < column; earlier += rows) {
        double overlap = dot(p, earlier, column, rows);
        for (int i = 0; i < rows; i++) {
          p[column + i] = (float) (p[column + i] - overlap * p[earlier + i]);
        }
      }
      double length = Math.sqrt(dot(p, column, column, rows));
      double scale = length <= NEGLIGIBLE * before ? 0 : 1 / length;
      for (int i = 0; i < rows; i++) {
        p[column + i] = (float) (p[column + i] * scale);
      }
    }
  }

  /** Sets Q to the transpose of M, times P. */
  void computeQ(DeviceBuffer<?> gradient, DeviceBuffer<?> residual, float[] p, float[] q) {
    float[][] factor = new float[rank][columns];
    forEachRow(
        gradient,
        residual,
        false,
        (row, values, _) -> {
          for (int k = 0; k < rank; k++) {
            addScaled(factor[k], p[pStart + k * rows + row], values);
          }
        });
    for (int k = 0; k < rank; k++) {
      System.arraycopy(factor[k], 0, q, qStart + k * columns, columns);
    }
  }

  /**
   * Sets the gradient to the product of the summed factors, and the residual to what this rank's
   * own factors leave of M. If any rank had a NaN or an infinity, the gradient becomes NaN instead,
   * and the residual stays.
   */
  void expand(
      DeviceBuffer<?> gradient,
      DeviceBuffer<?> residual,
      float[] p,
      float[] ownQ,
      float[] q,
      int divisor) {
    if (!Double.isFinite(dot(q, qStart, qStart, rank * columns))) {
      float[] notANumber = new float[columns];
      Arrays.fill(notANumber, Float.NaN);
      for (int row = 0; row < rows; row++) {
        gradient.write((long) row * columns, notANumber);
      }
      return;
    }
    float[][] own = columnsOf(ownQ);
    float[][] summed = columnsOf(q);
    forEachRow(
        gradient,
        residual,
        true,
        (row, values, result) -> {
          Arrays.fill(result, 0);
          for (int k = 0; k < rank; k++) {
            float weight = p[pStart + k * rows + row];
            addScaled(values, -weight, own[k]);
            addScaled(result, weight / (float) divisor, summed[k]);
          }
        });
  }

  /**
   * Copies Q's columns, at length 1, to start the next step's power iteration. One that is zero or
   * not finite would stay so for ever, and is skipped.
   */
  void keepForNextStep(float[] q, float[] kept) {
    for (int column = qStart; column < qStart + rank * columns; column += columns) {
      double length = Math.sqrt(dot(q, column, column, columns));
      for (int i = 0; length > 0 && Double.isFinite(length) && i < columns; i++) {
        kept[column + i] = (float) (q[column + i] / length);
      }
    }
  }

  /** Copies several rows at a time, because each copy from a GPU has a fixed cost. */
  private void forEachRow(
      DeviceBuffer<?> gradient, DeviceBuffer<?> residual, boolean writes, RowAction action) {
    int chunkRows = Math.clamp(CHUNK_ELEMENTS / columns, 1, rows);
    float[] gradients = new float[chunkRows * columns];
    float[] residuals = new float[gradients.length];
    float[] values = new float[columns];
    float[] other = new float[columns];
    for (int first = 0; first < rows; first += chunkRows) {
      int count = Math.min(chunkRows, rows - first);
      long offset = (long) first * columns;
      long bytes = (long) count * columns * Float.BYTES;
      MemorySegment gradientChunk = MemorySegment.ofArray(gradients).asSlice(0, bytes);
      MemorySegment residualChunk = MemorySegment.ofArray(residuals).asSlice(0, bytes);
      gradient.read(offset, gradientChunk);
      residual.read(offset, residualChunk);
      for (int row = 0; row < count; row++) {
        System.arraycopy(gradients, row * columns, values, 0, columns);
        System.arraycopy(residuals, row * columns, other, 0, columns);
        addScaled(values, 1, other);
        action.accept(first + row, values, other);
        if (writes) {
          System.arraycopy(values, 0, residuals, row * columns, columns);
          System.arraycopy(other, 0, gradients, row * columns, columns);
        }
      }
      if (writes) {
        gradient.write(offset, gradientChunk);
        residual.write(offset, residualChunk);
      }
    }
  }

  /** Loops over whole arrays, unlike loops with offsets, are vectorised by the JIT compiler. */
  private float[][] columnsOf(float[] q) {
    float[][] factor = new float[rank][];
    Arrays.setAll(
        factor, k -> Arrays.copyOfRange(q, qStart + k * columns, qStart + (k + 1) * columns));
    return factor;
  }

  private static void addScaled(float[] target, float factor, float[] source) {
    for (int i = 0; i < target.length; i++) {
      target[i] += factor * source[i];
    }
  }

  /** Keeps four sums, so that the additions do not all wait for each other. */
  private static float dot(float[] a, float[] b) {
    float s0 = 0;
    float s1 = 0;
    float s2 = 0;
    float s3 = 0;
    int i = 0;
    for (; i + 3 < a.length; i += 4) {
      s0 += a[i] * b[i];
      s1 += a[i + 1] * b[i + 1];
      s2 += a[i + 2] * b[i + 2];
      s3 += a[i + 3] * b[i + 3];
    }
    for (; i < a.length; i++) {
      s0 += a[i] * b[i];
    }
    return (s0 + s1) + (s2 + s3);
  }

  private static double dot(float[] values, int one, int other, int length) {
    double sum = 0;
    for (int i = 0; i < length; i++) {
      sum += (double) values[one + i] * values[other + i];
    }
    return sum;
  }
}
