package io.ccl.backend.tcp;

import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/**
 * The buffers that hold a transport's unacknowledged frames. It hands out the block that was freed
 * last, which is the most likely to be in the processor's cache.
 */
final class BlockPool {
  private static final int SMALL_BYTES = 16 * 1024;
  private static final int LARGE_BYTES = FrameFormat.MAX_PAYLOAD_BYTES + 1024;

  /** Whole frames, each at a multiple of 8 bytes. */
  static final class Block {
    final StagingBuffer bytes;
    int end;
    @Nullable Block next;

    private Block(StagingBuffer bytes) {
      this.bytes = bytes;
    }
  }

  private final Arena arena;
  private @Nullable Block small;
  private @Nullable Block large;

  BlockPool(Arena arena) {
    this.arena = arena;
  }

  /** Returns an empty block with room for a frame of this size. */
  synchronized Block take(int frameBytes) {
    boolean isSmall = frameBytes <= SMALL_BYTES;
    Block block = isSmall ? small : large;
    if (block == null) {
      return new Block(StagingBuffer.allocate(arena, isSmall ? SMALL_BYTES : LARGE_BYTES));
    }
    if (isSmall) {
      small = block.next;
    } else {
      large = block.next;
    }
    block.next = null;
    block.end = 0;
    return block;
  }

  synchronized void give(Block block) {
    if (block.bytes.capacity() == SMALL_BYTES) {
      block.next = small;
      small = block;
    } else {
      block.next = large;
      large = block;
    }
  }
}
