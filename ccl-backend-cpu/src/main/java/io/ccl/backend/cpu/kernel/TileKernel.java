package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * The kernel that every reduction starts on. It copies a tile of each operand into an array, runs a
 * plain loop over the arrays, and copies the result out.
 *
 * <p>Segment accessors and the Vector API cost hundreds of nanoseconds an element until the JIT's
 * optimising compiler has compiled them. Bulk copies and array loops are quick long before that,
 * and the compiler vectorises most of the loops in the end. One object serves all kinds of segment.
 */
abstract class TileKernel extends Kernel {
  /** Two tiles and the data that passes through them fit the L1 cache. */
  private static final int TILE_BYTES = 8 << 10;

  // The indices in what newTiles returns.
  private static final int LEFT = 0;
  private static final int LEFT_SEGMENT = 1;
  private static final int RIGHT = 2;
  private static final int RIGHT_SEGMENT = 3;
  private static final int VALUES = 4;

  final ReduceOp op;
  final ReduceOp combiner;
  private final int size;

  /** Holds only the JDK's classes, so that a pooled thread does not keep ccl's loader alive. */
  private final ThreadLocal<Object[]> threadTiles;

  TileKernel(DataType<?> type, ReduceOp op, ThreadLocal<Object[]> threadTiles) {
    this.op = op;
    this.combiner = op.combiner();
    this.size = type.byteSize();
    this.threadTiles = threadTiles;
  }

  /** Returns two tiles, each followed by a segment over it, and an array of widened values. */
  abstract Object[] newTiles(int count);

  /** Sets {@code left[i] = left[i] op right[i]}. */
  abstract void combine(Object left, Object right, int count);

  abstract void widen(Object values, Object tile, int count);

  /** Sets {@code values[i] = values[i] op tile[i]}, without rounding to the type. */
  abstract void accumulate(Object values, Object tile, int count);

  /** Divides for AVG, and otherwise multiplies. */
  abstract void lastStep(Object values, int count, double operand);

  /** Rounds to the type, and gives each NaN the canonical bits. */
  abstract void narrow(Object tile, Object values, int count);

  final IllegalArgumentException unsupported() {
    return new IllegalArgumentException("no kernel combines this type with " + op);
  }

  @Override
  final long reduce(
      MemorySegment target,
      long targetOffset,
      MemorySegment left,
      long leftOffset,
      MemorySegment right,
      long rightOffset,
      long bytes) {
    Object[] tiles = tiles();
    MemorySegment leftTile = (MemorySegment) tiles[LEFT_SEGMENT];
    MemorySegment rightTile = (MemorySegment) tiles[RIGHT_SEGMENT];
    for (long done = 0; done < bytes; done += TILE_BYTES) {
      int length = (int) Math.min(TILE_BYTES, bytes - done);
      MemorySegment.copy(left, leftOffset + done, leftTile, 0, length);
      MemorySegment.copy(right, rightOffset + done, rightTile, 0, length);
      combine(tiles[LEFT], tiles[RIGHT], length / size);
      MemorySegment.copy(leftTile, 0, target, targetOffset + done, length);
    }
    return bytes;
  }

  @Override
  final long fold(
      MemorySegment target,
      long targetOffset,
      MemorySegment source,
      long sourceOffset,
      long stride,
      int operands,
      long bytes,
      double operand) {
    Object[] tiles = tiles();
    MemorySegment tile = (MemorySegment) tiles[LEFT_SEGMENT];
    for (long done = 0; done < bytes; done += TILE_BYTES) {
      int length = (int) Math.min(TILE_BYTES, bytes - done);
      int count = length / size;
      MemorySegment.copy(source, sourceOffset + done, tile, 0, length);
      widen(tiles[VALUES], tiles[LEFT], count);
      for (int k = 1; k < operands; k++) {
        MemorySegment.copy(source, sourceOffset + k * stride + done, tile, 0, length);
        accumulate(tiles[VALUES], tiles[LEFT], count);
      }
      if (op != combiner) {
        lastStep(tiles[VALUES], count, operand);
      }
      narrow(tiles[LEFT], tiles[VALUES], count);
      MemorySegment.copy(tile, 0, target, targetOffset + done, length);
    }
    return bytes;
  }

  private Object[] tiles() {
    Object[] tiles = threadTiles.get();
    if (tiles == null) {
      tiles = newTiles(TILE_BYTES / size);
      threadTiles.set(tiles);
    }
    return tiles;
  }
}
