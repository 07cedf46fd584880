package io.ccl;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * A rank's state, cut into chunks, with a 64-bit hash of each. A hash is two different CRCs: the
 * JVM computes those in hardware from its first call, and together they miss a difference once in
 * 2^64.
 */
final class StateHashes {
  static final int CHUNK_BYTES = 1 << 20;

  final List<DeviceBuffer<?>> chunks = new ArrayList<>();
  final long[] ofChunks;
  final long[] ofBuffers;

  /** A hash of all contents. */
  final long whole;

  /** A hash of the buffers' types and lengths. */
  final long layout;

  StateHashes(List<DeviceBuffer<?>> buffers) {
    int[] ends = new int[buffers.size()];
    long shapes = buffers.size();
    long longest = 0;
    for (int i = 0; i < ends.length; i++) {
      DeviceBuffer<?> buffer = buffers.get(i);
      long step = CHUNK_BYTES / buffer.type().byteSize();
      for (long at = 0; at < buffer.count(); at += step) {
        chunks.add(buffer.slice(at, Math.min(step, buffer.count() - at)));
      }
      ends[i] = chunks.size();
      shapes = mix(mix(shapes, buffer.type().code()), buffer.count());
      longest = Math.max(longest, buffer.count() * buffer.type().byteSize());
    }
    this.layout = shapes;
    this.ofChunks = new long[chunks.size()];
    this.ofBuffers = new long[ends.length];
    byte[] copy = new byte[(int) Math.min(longest, CHUNK_BYTES)];
    long all = 0;
    for (int buffer = 0, chunk = 0; buffer < ends.length; buffer++) {
      for (; chunk < ends[buffer]; chunk++) {
        ofChunks[chunk] = hash(chunks.get(chunk), copy);
        ofBuffers[buffer] = mix(ofBuffers[buffer], ofChunks[chunk]);
      }
      all = mix(all, ofBuffers[buffer]);
    }
    this.whole = all;
  }

  private static long hash(DeviceBuffer<?> chunk, byte[] copy) {
    int bytes = (int) (chunk.count() * chunk.type().byteSize());
    chunk.read(MemorySegment.ofArray(copy).asSlice(0, bytes));
    CRC32 high = new CRC32();
    CRC32C low = new CRC32C();
    high.update(copy, 0, bytes);
    low.update(copy, 0, bytes);
    return high.getValue() << 32 | low.getValue();
  }

  /** It is one-to-one in each argument, so a difference in one chunk always shows. */
  private static long mix(long hash, long value) {
    long mixed = (hash * 0x9e3779b97f4a7c15L + value + 1) * 0xbf58476d1ce4e5b9L;
    return mixed ^ (mixed >>> 31);
  }
}
