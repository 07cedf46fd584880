package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;

/** Multiplies complex numbers. Its tiles are arrays of their parts, and counts are in parts. */
final class ComplexProduct extends TileKernel {
  private static final ThreadLocal<Object[]> FLOAT_TILES = new ThreadLocal<>();
  private static final ThreadLocal<Object[]> DOUBLE_TILES = new ThreadLocal<>();

  // Does all but the multiplication.
  private final TileKernel parts;

  ComplexProduct(DataType<?> part) {
    super(part, ReduceOp.PRODUCT, part == DataType.FLOAT32 ? FLOAT_TILES : DOUBLE_TILES);
    this.parts = part == DataType.FLOAT32 ? new Float32Tiles(part, op) : new Float64Tiles(part, op);
  }

  @Override
  void combine(Object left, Object right, Object values, int count) {
    accumulate(left, right, count);
  }

  @Override
  void accumulate(Object values, Object tile, int count) {
    if (values instanceof float[] floats) {
      multiply(floats, (float[]) tile, count);
    } else {
      multiply((double[]) values, (double[]) tile, count);
    }
  }

  private static void multiply(float[] left, float[] right, int count) {
    for (int i = 0; i < count; i += 2) {
      float real = left[i] * right[i] - left[i + 1] * right[i + 1];
      left[i + 1] = left[i] * right[i + 1] + left[i + 1] * right[i];
      left[i] = real;
    }
  }

  private static void multiply(double[] left, double[] right, int count) {
    for (int i = 0; i < count; i += 2) {
      double real = left[i] * right[i] - left[i + 1] * right[i + 1];
      left[i + 1] = left[i] * right[i + 1] + left[i + 1] * right[i];
      left[i] = real;
    }
  }

  @Override
  Object[] newTiles(int count) {
    return parts.newTiles(count);
  }

  @Override
  void widen(Object values, Object tile, int count) {
    parts.widen(values, tile, count);
  }

  @Override
  void lastStep(Object values, int count, double operand) {
    throw unsupported();
  }

  @Override
  void narrow(Object tile, Object values, int count) {
    parts.narrow(tile, values, count);
  }

  @Override
  void canonicalize(Object bits, int count) {
    parts.canonicalize(bits, count);
  }
}
