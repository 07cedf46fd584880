package mpi;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;

/** Reads and writes one item of {@link MPI#FLOAT_COMPLEX} in an array or a buffer. */
public final class FloatComplex {
  private final FloatBuffer parts;
  private final int real;

  private FloatComplex(FloatBuffer parts, int index) {
    this.parts = parts;
    this.real = 2 * index;
  }

  /** Returns the first number. */
  public static FloatComplex get(FloatBuffer buffer) {
    return get(buffer, 0);
  }

  /** Returns the number at an index, which counts complex numbers. */
  public static FloatComplex get(FloatBuffer buffer, int index) {
    return new FloatComplex(buffer, index);
  }

  /** Returns the first number. */
  public static FloatComplex get(float[] buffer) {
    return get(buffer, 0);
  }

  /** Returns the number at an index, which counts complex numbers. */
  public static FloatComplex get(float[] buffer, int index) {
    return new FloatComplex(FloatBuffer.wrap(buffer), index);
  }

  /** Returns the first number. */
  public static FloatComplex get(ByteBuffer buffer) {
    return get(buffer, 0);
  }

  /** Returns the number at an index, which counts complex numbers. */
  public static FloatComplex get(ByteBuffer buffer, int index) {
    return new FloatComplex(buffer.asFloatBuffer(), index);
  }

  /** Returns the real part. */
  public float getReal() {
    return parts.get(real);
  }

  /** Sets the real part. */
  public void putReal(float value) {
    parts.put(real, value);
  }

  /** Returns the imaginary part. */
  public float getImag() {
    return parts.get(real + 1);
  }

  /** Sets the imaginary part. */
  public void putImag(float value) {
    parts.put(real + 1, value);
  }

  /** Returns a view that starts at this number, to pass to a call. */
  public FloatBuffer getBuffer() {
    return MPI.slice(parts, real);
  }
}
