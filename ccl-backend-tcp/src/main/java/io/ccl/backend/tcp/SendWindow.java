package io.ccl.backend.tcp;

import static io.ccl.backend.tcp.FrameFormat.HEADER_BYTES;
import static java.util.Objects.requireNonNull;

import io.ccl.backend.tcp.BlockPool.Block;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A link's frames that the peer has not acknowledged, in order. The kernel discards its own copy if
 * a connection is reset, so they are kept here to be sent again.
 */
final class SendWindow {
  private final BlockPool pool;
  private long bytes;

  // Three positions, of which the blocks are null if the window is empty: the oldest frame,
  private @Nullable Block oldest;
  private int oldestAt;
  private int oldestNumber;
  // the first that no rail has been given,
  private @Nullable Block unsent;
  private int unsentAt;
  private int unsentNumber;
  // and the end.
  private @Nullable Block newest;
  private int nextNumber;

  SendWindow(BlockPool pool) {
    this.pool = pool;
  }

  long bytes() {
    return bytes;
  }

  int nextNumber() {
    return nextNumber;
  }

  boolean hasUnsent() {
    return unsentNumber != nextNumber;
  }

  /** Copies a range into a new frame. */
  void append(long stamp, MemorySegment source, long offset, int length) {
    int stored = storedBytes(length);
    Block block = newest;
    if (block == null || block.end + stored > block.bytes.capacity()) {
      block = pool.take(stored);
      if (newest == null) {
        oldest = block;
        unsent = block;
      } else {
        newest.next = block;
      }
      newest = block;
    }
    MemorySegment frames = block.bytes.segment();
    MemorySegment.copy(source, offset, frames, block.end + HEADER_BYTES, length);
    frames.set(FrameFormat.LONG, block.end + FrameFormat.STAMP_OFFSET, stamp);
    frames.set(FrameFormat.INT, block.end + FrameFormat.LENGTH_OFFSET, length);
    frames.set(FrameFormat.INT, block.end + FrameFormat.NUMBER_OFFSET, nextNumber++);
    block.end += stored;
    bytes += stored;
  }

  /** Gives the first unsent frame to an idle rail. */
  void startNext(Rail rail, int acknowledged) {
    Block block = requireNonNull(unsent);
    while (unsentAt == block.end) {
      block = requireNonNull(block.next);
      unsent = block;
      unsentAt = 0;
    }
    int length = lengthAt(block, unsentAt);
    rail.start(block.bytes, unsentAt, HEADER_BYTES + length, unsentNumber++, acknowledged);
    unsentAt += storedBytes(length);
  }

  /** Drops the frames below this number, even those that wait to be sent again. */
  void release(int number) {
    while (number - oldestNumber > 0) {
      Block block = requireNonNull(oldest);
      if (oldestAt < block.end) {
        int stored = storedBytes(lengthAt(block, oldestAt));
        oldestAt += stored;
        oldestNumber++;
        bytes -= stored;
      }
      if (oldestAt == block.end) {
        dropOldestBlock(block);
      }
    }
    if (oldestNumber - unsentNumber > 0) {
      rewind();
    }
  }

  /** Makes all frames unsent again. */
  void rewind() {
    unsent = oldest;
    unsentAt = oldestAt;
    unsentNumber = oldestNumber;
  }

  @SuppressWarnings("ReferenceEquality")
  private void dropOldestBlock(Block block) {
    oldest = block.next;
    oldestAt = 0;
    if (unsent == block) {
      unsent = oldest;
      unsentAt = 0;
    }
    if (oldest == null) {
      newest = null;
    }
    pool.give(block);
  }

  private static int lengthAt(Block block, int at) {
    return block.bytes.segment().get(FrameFormat.INT, at + FrameFormat.LENGTH_OFFSET);
  }

  private static int storedBytes(int length) {
    return HEADER_BYTES + ((length + Long.BYTES - 1) & -Long.BYTES);
  }
}
