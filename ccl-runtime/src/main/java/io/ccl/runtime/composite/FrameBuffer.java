package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Bytes that grow on demand, which codecs see as a {@link ByteBuffer} and collectives as a buffer.
 */
final class FrameBuffer {
  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private Buffer<Byte> buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(bytes.array()));

  /** Makes room, keeping the contents. */
  void ensureCapacity(long needed) {
    if (needed > bytes.capacity()) {
      byte[] array = Arrays.copyOf(bytes.array(), Math.toIntExact(needed + needed / 4));
      bytes = ByteBuffer.wrap(array);
      buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(array));
    }
  }

  /** Returns the one byte buffer, set to a range. */
  ByteBuffer window(int start, int length) {
    return bytes.limit(start + length).position(start).order(ByteOrder.LITTLE_ENDIAN);
  }

  Buffer<Byte> buffer() {
    return buffer;
  }
}
