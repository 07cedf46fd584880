package io.ccl;

import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/**
 * A typed, bounds-checked run of elements, on the host or on a device. Counts and offsets are in
 * elements. Make one with {@link Communicator#allocate} or {@code wrap}.
 *
 * <p>An array must be of the type's {@linkplain DataType#carrier carrier}, and a segment must hold
 * a whole number of elements; the methods without an offset also need its length to equal the
 * buffer's. Otherwise the methods throw {@link IllegalArgumentException}. A range out of bounds is
 * an {@link IndexOutOfBoundsException}, and a closed buffer an {@link IllegalStateException}. An
 * empty range in bounds does nothing.
 *
 * <p>Any thread may use a buffer, unless it wraps a confined segment. Do not read what a pending
 * call is writing, or write what it is reading.
 *
 * @param <T> the class that stands for the element type, as in {@link DataType}
 */
public sealed interface DeviceBuffer<T> extends AutoCloseable permits Buffer {
  /** Wraps an array without copying. */
  static DeviceBuffer<Float> wrap(float[] array) {
    return wrap(DataType.FLOAT32, MemorySegment.ofArray(array));
  }

  /** Wraps an array without copying. */
  static DeviceBuffer<Double> wrap(double[] array) {
    return wrap(DataType.FLOAT64, MemorySegment.ofArray(array));
  }

  /** Wraps an array without copying. */
  static DeviceBuffer<Integer> wrap(int[] array) {
    return wrap(DataType.INT32, MemorySegment.ofArray(array));
  }

  /** Wraps an array without copying. */
  static DeviceBuffer<Long> wrap(long[] array) {
    return wrap(DataType.INT64, MemorySegment.ofArray(array));
  }

  /** Wraps an array without copying. */
  static DeviceBuffer<Short> wrap(short[] array) {
    return wrap(DataType.INT16, MemorySegment.ofArray(array));
  }

  /** Wraps an array without copying. */
  static DeviceBuffer<Byte> wrap(byte[] array) {
    return wrap(DataType.INT8, MemorySegment.ofArray(array));
  }

  /**
   * Wraps any segment without copying. The caller keeps it alive while it is in use.
   *
   * <p>Its elements must be in {@linkplain ByteOrder#nativeOrder native byte order}. A segment has
   * no order to check, so pass an NIO buffer itself rather than {@link MemorySegment#ofBuffer}.
   */
  static <T> DeviceBuffer<T> wrap(DataType<T> type, MemorySegment segment) {
    return Buffer.wrap(type, segment);
  }

  /**
   * Wraps the bytes from an NIO buffer's position to its limit, without copying. It may be direct,
   * mapped or on the heap, and need not be aligned. A read-only one serves only as an input.
   *
   * <p>The position and limit are not changed, and changing them later has no effect. The result
   * keeps the NIO buffer's memory from being collected, and closing it does not free that memory.
   *
   * @throws IllegalArgumentException if the order is not {@linkplain ByteOrder#nativeOrder native},
   *     whatever the type, or the bytes are no whole number of elements
   */
  static <T> DeviceBuffer<T> wrap(DataType<T> type, ByteBuffer buffer) {
    return Buffer.wrap(type, buffer, buffer.order());
  }

  /**
   * Wraps an NIO buffer without copying, as {@link #wrap(DataType, ByteBuffer)} does.
   *
   * @throws IllegalArgumentException if it is a view of a byte buffer whose order was not native
   */
  static DeviceBuffer<Float> wrap(FloatBuffer buffer) {
    return Buffer.wrap(DataType.FLOAT32, buffer, buffer.order());
  }

  /**
   * Wraps an NIO buffer without copying, as {@link #wrap(DataType, ByteBuffer)} does.
   *
   * @throws IllegalArgumentException if it is a view of a byte buffer whose order was not native
   */
  static DeviceBuffer<Double> wrap(DoubleBuffer buffer) {
    return Buffer.wrap(DataType.FLOAT64, buffer, buffer.order());
  }

  /**
   * Wraps an NIO buffer without copying, as {@link #wrap(DataType, ByteBuffer)} does.
   *
   * @throws IllegalArgumentException if it is a view of a byte buffer whose order was not native
   */
  static DeviceBuffer<Integer> wrap(IntBuffer buffer) {
    return Buffer.wrap(DataType.INT32, buffer, buffer.order());
  }

  /**
   * Wraps an NIO buffer without copying, as {@link #wrap(DataType, ByteBuffer)} does.
   *
   * @throws IllegalArgumentException if it is a view of a byte buffer whose order was not native
   */
  static DeviceBuffer<Long> wrap(LongBuffer buffer) {
    return Buffer.wrap(DataType.INT64, buffer, buffer.order());
  }

  /**
   * Wraps an NIO buffer without copying, as {@link #wrap(DataType, ByteBuffer)} does.
   *
   * @throws IllegalArgumentException if it is a view of a byte buffer whose order was not native
   */
  static DeviceBuffer<Short> wrap(ShortBuffer buffer) {
    return Buffer.wrap(DataType.INT16, buffer, buffer.order());
  }

  /** Returns the element type. */
  DataType<T> type();

  /** Returns the number of elements. */
  long count();

  /** Returns a view of a range. It lives as long as this buffer, and closing it does nothing. */
  DeviceBuffer<T> slice(long offset, long count);

  /** Returns whether the host can address the elements, so that {@link #asSegment} works. */
  boolean isHost();

  /**
   * Returns a view of the elements, not a copy. The segment of an allocated buffer is valid only
   * until the buffer is closed.
   *
   * @throws UnsupportedOperationException if they are not in host memory
   */
  MemorySegment asSegment();

  /** Copies a segment over the whole buffer. */
  void write(MemorySegment source);

  /** Copies a whole segment into the buffer, from an offset on. */
  void write(long offset, MemorySegment source);

  /** Copies the whole buffer into a segment. */
  void read(MemorySegment target);

  /** Fills a segment from the buffer, from an offset on. */
  void read(long offset, MemorySegment target);

  /** Copies an array over the whole buffer. */
  default void write(float[] source) {
    write(checkCarrier(float.class, MemorySegment.ofArray(source)));
  }

  /** Copies a whole array into the buffer, from an offset on. */
  default void write(long offset, float[] source) {
    write(offset, checkCarrier(float.class, MemorySegment.ofArray(source)));
  }

  /** Copies the whole buffer into an array. */
  default void read(float[] target) {
    read(checkCarrier(float.class, MemorySegment.ofArray(target)));
  }

  /** Fills an array from the buffer, from an offset on. */
  default void read(long offset, float[] target) {
    read(offset, checkCarrier(float.class, MemorySegment.ofArray(target)));
  }

  /** Copies an array over the whole buffer. */
  default void write(double[] source) {
    write(checkCarrier(double.class, MemorySegment.ofArray(source)));
  }

  /** Copies a whole array into the buffer, from an offset on. */
  default void write(long offset, double[] source) {
    write(offset, checkCarrier(double.class, MemorySegment.ofArray(source)));
  }

  /** Copies the whole buffer into an array. */
  default void read(double[] target) {
    read(checkCarrier(double.class, MemorySegment.ofArray(target)));
  }

  /** Fills an array from the buffer, from an offset on. */
  default void read(long offset, double[] target) {
    read(offset, checkCarrier(double.class, MemorySegment.ofArray(target)));
  }

  /** Copies an array over the whole buffer. */
  default void write(int[] source) {
    write(checkCarrier(int.class, MemorySegment.ofArray(source)));
  }

  /** Copies a whole array into the buffer, from an offset on. */
  default void write(long offset, int[] source) {
    write(offset, checkCarrier(int.class, MemorySegment.ofArray(source)));
  }

  /** Copies the whole buffer into an array. */
  default void read(int[] target) {
    read(checkCarrier(int.class, MemorySegment.ofArray(target)));
  }

  /** Fills an array from the buffer, from an offset on. */
  default void read(long offset, int[] target) {
    read(offset, checkCarrier(int.class, MemorySegment.ofArray(target)));
  }

  /** Copies an array over the whole buffer. */
  default void write(long[] source) {
    write(checkCarrier(long.class, MemorySegment.ofArray(source)));
  }

  /** Copies a whole array into the buffer, from an offset on. */
  default void write(long offset, long[] source) {
    write(offset, checkCarrier(long.class, MemorySegment.ofArray(source)));
  }

  /** Copies the whole buffer into an array. */
  default void read(long[] target) {
    read(checkCarrier(long.class, MemorySegment.ofArray(target)));
  }

  /** Fills an array from the buffer, from an offset on. */
  default void read(long offset, long[] target) {
    read(offset, checkCarrier(long.class, MemorySegment.ofArray(target)));
  }

  /** Copies an array over the whole buffer. */
  default void write(short[] source) {
    write(checkCarrier(short.class, MemorySegment.ofArray(source)));
  }

  /** Copies a whole array into the buffer, from an offset on. */
  default void write(long offset, short[] source) {
    write(offset, checkCarrier(short.class, MemorySegment.ofArray(source)));
  }

  /** Copies the whole buffer into an array. */
  default void read(short[] target) {
    read(checkCarrier(short.class, MemorySegment.ofArray(target)));
  }

  /** Fills an array from the buffer, from an offset on. */
  default void read(long offset, short[] target) {
    read(offset, checkCarrier(short.class, MemorySegment.ofArray(target)));
  }

  /** Copies an array over the whole buffer. */
  default void write(byte[] source) {
    write(checkCarrier(byte.class, MemorySegment.ofArray(source)));
  }

  /** Copies a whole array into the buffer, from an offset on. */
  default void write(long offset, byte[] source) {
    write(offset, checkCarrier(byte.class, MemorySegment.ofArray(source)));
  }

  /** Copies the whole buffer into an array. */
  default void read(byte[] target) {
    read(checkCarrier(byte.class, MemorySegment.ofArray(target)));
  }

  /** Fills an array from the buffer, from an offset on. */
  default void read(long offset, byte[] target) {
    read(offset, checkCarrier(byte.class, MemorySegment.ofArray(target)));
  }

  /**
   * Frees an allocated buffer, or ends the use of a wrapped one, along with its slices. It does not
   * communicate, and a second call does nothing. Allocated buffers that are still open are freed
   * when the rank's last communicator closes.
   *
   * @throws IllegalStateException if a call is using the buffer
   */
  @Override
  void close();

  private MemorySegment checkCarrier(Class<?> element, MemorySegment array) {
    if (type().carrier() != element) {
      throw new IllegalArgumentException(
          "a " + type() + " buffer takes a " + type().carrier() + "[], not a " + element + "[]");
    }
    return array;
  }
}
