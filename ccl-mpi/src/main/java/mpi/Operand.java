package mpi;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The input or the output of a collective, as ccl takes it: the program's own memory if every block
 * is contiguous there, and otherwise a packed copy.
 */
final class Operand<T> {
  final DeviceBuffer<T> buffer;

  /** The length and the start of each block, in elements of {@link #buffer}. */
  final long[] counts;

  final long[] offsets;

  private final List<Region> blocks;
  private final boolean copied;

  /**
   * Describes the blocks to ccl. A copy is empty until {@link #load}.
   *
   * @param copy whether to use a copy even if the blocks are contiguous
   */
  @SuppressWarnings("ReferenceEquality")
  Operand(DataType<T> type, List<Region> blocks, boolean copy) {
    this.blocks = blocks;
    counts = new long[blocks.size()];
    offsets = new long[blocks.size()];
    Object memory = null;
    boolean direct = !copy;
    long low = Long.MAX_VALUE;
    long high = 0;
    for (Region block : blocks) {
      if (block.bytes() > 0) {
        direct &= block.isDirect() && (memory == null || memory == block.buffer());
        memory = block.buffer();
        low = Math.min(low, block.start());
        high = Math.max(high, block.start() + block.bytes());
      }
    }
    int unit = type.byteSize();
    long packed = 0;
    for (int i = 0; i < blocks.size(); i++) {
      long bytes = blocks.get(i).bytes();
      counts[i] = bytes / unit;
      offsets[i] = bytes == 0 ? 0 : (direct ? blocks.get(i).start() - low : packed) / unit;
      packed += bytes;
    }
    copied = !direct || memory == null;
    buffer =
        direct && memory != null
            ? Views.of(type, memory, low, high - low)
            : DeviceBuffer.wrap(type, Memory.temporary(packed));
  }

  /** Fills the copy, if there is one, from the program's buffer. */
  Operand<T> load() {
    for (int i = 0; copied && i < blocks.size(); i++) {
      blocks.get(i).packInto(copyOf(i));
    }
    return this;
  }

  /** Fills the program's buffer from the copy, if there is one. */
  void store() {
    for (int i = 0; copied && i < blocks.size(); i++) {
      PendingSends.awaitReadersOf(blocks.get(i));
      blocks.get(i).unpack(copyOf(i));
    }
  }

  private MemorySegment copyOf(int block) {
    return buffer
        .asSegment()
        .asSlice(offsets[block] * buffer.type().byteSize(), blocks.get(block).bytes());
  }
}
