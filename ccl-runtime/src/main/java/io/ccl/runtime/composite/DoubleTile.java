package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;

/** A tile of float64. Its values and its staging buffer for the data are one array. */
final class DoubleTile extends CompressionTile {
  private final double[] values;
  private final double[] stagedResidual;

  DoubleTile(int capacity) {
    this(new double[capacity], new double[capacity]);
  }

  private DoubleTile(double[] values, double[] stagedResidual) {
    super(
        Buffer.wrap(DataType.FLOAT64, MemorySegment.ofArray(values)),
        Buffer.wrap(DataType.FLOAT64, MemorySegment.ofArray(stagedResidual)));
    this.values = values;
    this.stagedResidual = stagedResidual;
  }

  @Override
  public double get(int index) {
    return values[Objects.checkIndex(index, count)];
  }

  @Override
  public void add(int index, double value) {
    values[Objects.checkIndex(index, count)] += sign * value;
  }

  @Override
  public void get(int from, double[] target, int offset, int length) {
    System.arraycopy(
        values, Objects.checkFromIndexSize(from, length, count), target, offset, length);
  }

  @Override
  void takeInput() {}

  @Override
  boolean addResidual() {
    for (int i = 0; i < count; i++) {
      values[i] += stagedResidual[i];
    }
    return allFinite();
  }

  @Override
  boolean allFinite() {
    boolean finite = true;
    for (int i = 0; i < count; i++) {
      finite &= Double.isFinite(values[i]);
    }
    return finite;
  }

  @Override
  void set(int index, double value) {
    values[index] = value;
  }

  @Override
  double oldResidual(int index) {
    return stagedResidual[index];
  }

  @Override
  void stageResidual() {
    for (int i = 0; i < count; i++) {
      double value = values[i];
      if (!Double.isFinite(value)) {
        values[i] = Double.isNaN(value) ? 0 : Math.copySign(Double.MAX_VALUE, value);
      }
    }
  }

  @Override
  void clear() {
    Arrays.fill(values, 0, count, 0);
  }

  @Override
  void stageResult(int divisor) {
    for (int i = 0; i < count; i++) {
      double value = values[i] / divisor;
      values[i] = Double.isNaN(value) ? Double.NaN : value;
    }
  }
}
