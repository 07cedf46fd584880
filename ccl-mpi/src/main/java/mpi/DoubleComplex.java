package mpi;

import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;

/** Reads and writes one item of {@link MPI#DOUBLE_COMPLEX} in an array or a buffer. */
public final class DoubleComplex {
  private final DoubleBuffer parts;
  private final int real;

  private DoubleComplex(DoubleBuffer parts, int index) {
    this.parts = parts;
    this.real = 2 * index;
  }

  /** Returns the first number. */
  public static DoubleComplex get(DoubleBuffer buffer) {
    return get(buffer, 0);
  }

  /** Returns the number at an index, which counts complex numbers. */
  public static DoubleComplex get(DoubleBuffer buffer, int index) {
    return new DoubleComplex(buffer, index);
  }

  /** Returns the first number. */
  public static DoubleComplex get(double[] buffer) {
    return get(buffer, 0);
  }

  /** Returns the number at an index, which counts complex numbers. */
  public static DoubleComplex get(double[] buffer, int index) {
    return new DoubleComplex(DoubleBuffer.wrap(buffer), index);
  }

  /** Returns the first number. */
  public static DoubleComplex get(ByteBuffer buffer) {
    return get(buffer, 0);
  }

  /** Returns the number at an index, which counts complex numbers. */
  public static DoubleComplex get(ByteBuffer buffer, int index) {
    return new DoubleComplex(buffer.asDoubleBuffer(), index);
  }

  /** Returns the real part. */
  public double getReal() {
    return parts.get(real);
  }

  /** Sets the real part. */
  public void putReal(double value) {
    parts.put(real, value);
  }

  /** Returns the imaginary part. */
  public double getImag() {
    return parts.get(real + 1);
  }

  /** Sets the imaginary part. */
  public void putImag(double value) {
    parts.put(real + 1, value);
  }

  /** Returns a view that starts at this number, to pass to a call. */
  public DoubleBuffer getBuffer() {
    return MPI.slice(parts, real);
  }
}
