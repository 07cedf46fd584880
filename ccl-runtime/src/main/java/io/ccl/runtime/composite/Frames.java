package io.ccl.runtime.composite;

import io.ccl.CclException;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A growable sequence of {@link CompressedFrames}, end to end, and their lengths. */
final class Frames {
  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private Buffer<Byte> buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(bytes.array()));
  private int[] lengths = {};
  private Buffer<Integer> lengthsBuffer =
      Buffer.wrap(DataType.INT32, MemorySegment.ofArray(lengths));
  private int[] starts = {0};
  private int count;

  void clear() {
    count = 0;
  }

  /** The frames, as a collective takes them. Growing replaces the buffer. */
  Buffer<Byte> buffer() {
    return buffer;
  }

  /** Returns the lengths, as a collective takes them, with room for this many. */
  Buffer<Integer> lengths(int frames) {
    if (frames > lengths.length) {
      lengths = Arrays.copyOf(lengths, Math.max(frames, 2 * lengths.length));
      lengthsBuffer = Buffer.wrap(DataType.INT32, MemorySegment.ofArray(lengths));
      starts = Arrays.copyOf(starts, lengths.length + 1);
    }
    return lengthsBuffer;
  }

  int length(int frame) {
    return lengths[frame];
  }

  /** Returns the bytes of a range of frames. */
  long bytes(int first, int end) {
    return (long) starts[end] - starts[first];
  }

  /** Returns room for the next frame. The caller writes it, and then calls {@link #end}. */
  ByteBuffer begin(int maxBytes) {
    reserve((long) starts[count] + maxBytes);
    return window(starts[count], maxBytes);
  }

  void end() {
    add(bytes.position() - starts[count]);
  }

  /** Appends a frame that is still to be received. */
  void add(int length) {
    lengths(count + 1);
    lengths[count] = length;
    starts[count + 1] = Math.addExact(starts[count], length);
    count++;
  }

  /** Makes room for the frames that have been added. */
  void reserve() {
    reserve(starts[count]);
  }

  /** Adds a frame to a sum, or throws an exception that names its sender. */
  void decode(int frame, int sender, Compressor.Codec codec, CompressionTile sum) {
    try {
      CompressedFrames.decode(window(starts[frame], lengths[frame]), codec, sum);
    } catch (RuntimeException e) {
      throw malformed(sender, e.toString(), e);
    }
  }

  /**
   * Replaces frames' indices by where their payloads start in the buffer that it returns. Returns
   * null if a frame lists a NaN or an infinity, or if its payload has another length.
   */
  @Nullable ByteBuffer plainPayloads(int[] frames, int payloadBytes) {
    ByteBuffer all = window(0, starts[count]);
    for (int i = 0; i < frames.length; i++) {
      int start = starts[frames[i]];
      if (lengths[frames[i]] != Integer.BYTES + payloadBytes || all.getInt(start) != 0) {
        return null;
      }
      frames[i] = start + Integer.BYTES;
    }
    return all;
  }

  /** Returns a length that a peer has announced, if a frame can be that long. */
  static int checkLength(int length, int limit, int sender) {
    if (length < 0 || length > limit) {
      throw malformed(sender, "it has " + length + " bytes, of at most " + limit, null);
    }
    return length;
  }

  private void reserve(long needed) {
    if (needed > bytes.capacity()) {
      byte[] array = Arrays.copyOf(bytes.array(), Math.toIntExact(needed + needed / 4));
      bytes = ByteBuffer.wrap(array);
      buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(array));
    }
  }

  private ByteBuffer window(int start, int length) {
    return bytes.limit(start + length).position(start).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static CclException malformed(int peer, String why, @Nullable Throwable cause) {
    return new CclException(
        "compression: rank %d sent a malformed payload (%s): do all ranks run the same codec?"
            .formatted(peer, why),
        cause);
  }
}
