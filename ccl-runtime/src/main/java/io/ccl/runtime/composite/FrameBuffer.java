package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * A growable byte array, seen by codecs as a {@link ByteBuffer} and by collectives as a {@link
 * Buffer}.
 */
final class FrameBuffer {
  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private Buffer<Byte> buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(bytes.array()));

  /** Grows the array if need be, keeping the contents. */
  void ensureCapacity(long needed) {
    if (needed > bytes.capacity()) {
      byte[] array = Arrays.copyOf(bytes.array(), Math.toIntExact(needed + needed / 4));
      bytes = ByteBuffer.wrap(array);
      buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(array));
    }
  }

  /** Returns the shared byte buffer, with its position and limit set to a range. */
  ByteBuffer window(int start, int length) {
    return bytes.limit(start + length).position(start).order(ByteOrder.LITTLE_ENDIAN);
  }

  Buffer<Byte> buffer() {
    return buffer;
  }
}
