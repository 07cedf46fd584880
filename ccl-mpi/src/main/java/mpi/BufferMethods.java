package mpi;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The methods of {@link MPI} that make NIO buffers. */
abstract class BufferMethods extends Constants {
  BufferMethods() {}

  /** Returns a zeroed direct buffer in native byte order. */
  public static ByteBuffer newByteBuffer(int capacity) {
    return Memory.allocate(capacity, 1);
  }

  /** Returns a zeroed direct buffer in native byte order. */
  public static CharBuffer newCharBuffer(int capacity) {
    return Memory.allocate(capacity, 2).asCharBuffer();
  }

  /** Returns a zeroed direct buffer in native byte order. */
  public static ShortBuffer newShortBuffer(int capacity) {
    return Memory.allocate(capacity, 2).asShortBuffer();
  }

  /** Returns a zeroed direct buffer in native byte order. */
  public static IntBuffer newIntBuffer(int capacity) {
    return Memory.allocate(capacity, 4).asIntBuffer();
  }

  /** Returns a zeroed direct buffer in native byte order. */
  public static LongBuffer newLongBuffer(int capacity) {
    return Memory.allocate(capacity, 8).asLongBuffer();
  }

  /** Returns a zeroed direct buffer in native byte order. */
  public static FloatBuffer newFloatBuffer(int capacity) {
    return Memory.allocate(capacity, 4).asFloatBuffer();
  }

  /** Returns a zeroed direct buffer in native byte order. */
  public static DoubleBuffer newDoubleBuffer(int capacity) {
    return Memory.allocate(capacity, 8).asDoubleBuffer();
  }

  /** Returns a view of a buffer from an offset to its capacity, in native byte order. */
  public static ByteBuffer slice(ByteBuffer buf, int offset) {
    return buf.duplicate().clear().position(offset).slice().order(ByteOrder.nativeOrder());
  }

  /** Returns a view of a buffer from an offset to its capacity. */
  public static CharBuffer slice(CharBuffer buf, int offset) {
    return buf.duplicate().clear().position(offset).slice();
  }

  /** Returns a view of a buffer from an offset to its capacity. */
  public static ShortBuffer slice(ShortBuffer buf, int offset) {
    return buf.duplicate().clear().position(offset).slice();
  }

  /** Returns a view of a buffer from an offset to its capacity. */
  public static IntBuffer slice(IntBuffer buf, int offset) {
    return buf.duplicate().clear().position(offset).slice();
  }

  /** Returns a view of a buffer from an offset to its capacity. */
  public static LongBuffer slice(LongBuffer buf, int offset) {
    return buf.duplicate().clear().position(offset).slice();
  }

  /** Returns a view of a buffer from an offset to its capacity. */
  public static FloatBuffer slice(FloatBuffer buf, int offset) {
    return buf.duplicate().clear().position(offset).slice();
  }

  /** Returns a view of a buffer from an offset to its capacity. */
  public static DoubleBuffer slice(DoubleBuffer buf, int offset) {
    return buf.duplicate().clear().position(offset).slice();
  }

  /** Returns a view of an array from an offset to its end. */
  public static ByteBuffer slice(byte[] buf, int offset) {
    return slice(ByteBuffer.wrap(buf), offset);
  }

  /** Returns a view of an array from an offset to its end. */
  public static CharBuffer slice(char[] buf, int offset) {
    return slice(CharBuffer.wrap(buf), offset);
  }

  /** Returns a view of an array from an offset to its end. */
  public static ShortBuffer slice(short[] buf, int offset) {
    return slice(ShortBuffer.wrap(buf), offset);
  }

  /** Returns a view of an array from an offset to its end. */
  public static IntBuffer slice(int[] buf, int offset) {
    return slice(IntBuffer.wrap(buf), offset);
  }

  /** Returns a view of an array from an offset to its end. */
  public static LongBuffer slice(long[] buf, int offset) {
    return slice(LongBuffer.wrap(buf), offset);
  }

  /** Returns a view of an array from an offset to its end. */
  public static FloatBuffer slice(float[] buf, int offset) {
    return slice(FloatBuffer.wrap(buf), offset);
  }

  /** Returns a view of an array from an offset to its end. */
  public static DoubleBuffer slice(double[] buf, int offset) {
    return slice(DoubleBuffer.wrap(buf), offset);
  }
}
