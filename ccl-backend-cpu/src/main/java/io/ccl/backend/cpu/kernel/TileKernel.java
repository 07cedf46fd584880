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
  static final int TILE_BYTES = 8 << 10;

  // The JIT compiles a loop after 100 calls, or else only after 60,000 interpreted iterations. So
  // the first tiles are short.
  private static final int SHORT_TILES = 256;
  private static final int SHORT_TILE_ELEMENTS = 32;

  // The indices in what newTiles returns.
  private static final int LEFT = 0;
  private static final int LEFT_SEGMENT = 1;
  private static final int RIGHT = 2;
  private static final int RIGHT_SEGMENT = 3;
  private static final int VALUES = 4;

  final ReduceOp op;
  final ReduceOp combiner;
  private final int size;
  private int shortTiles;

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

  /** Sets {@code left[i] = left[i] op right[i]}. It may overwrite the other two arrays. */
  abstract void combine(Object left, Object right, Object values, int count);

  abstract void widen(Object values, Object tile, int count);

  /** Sets {@code values[i] = values[i] op tile[i]}, without rounding to the type. */
  abstract void accumulate(Object values, Object tile, int count);

  /** Divides for AVG, and otherwise multiplies. */
  abstract void lastStep(Object values, int count, double operand);

  /** Rounds to the type, and gives each NaN the canonical bits. It may overwrite the values. */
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
    for (long done = 0, length; done < bytes; done += length) {
      length = nextLength(bytes - done);
      Copies.copyUncloned(leftTile, 0, left, leftOffset + done, length);
      Copies.copyUncloned(rightTile, 0, right, rightOffset + done, length);
      combine(tiles[LEFT], tiles[RIGHT], tiles[VALUES], (int) length / size);
      Copies.copyUncloned(target, targetOffset + done, leftTile, 0, length);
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
    for (long done = 0, length; done < bytes; done += length) {
      length = nextLength(bytes - done);
      int count = (int) length / size;
      Copies.copyUncloned(tile, 0, source, sourceOffset + done, length);
      widen(tiles[VALUES], tiles[LEFT], count);
      for (int k = 1; k < operands; k++) {
        Copies.copyUncloned(tile, 0, source, sourceOffset + k * stride + done, length);
        accumulate(tiles[VALUES], tiles[LEFT], count);
      }
      if (op != combiner) {
        lastStep(tiles[VALUES], count, operand);
      }
      narrow(tiles[LEFT], tiles[VALUES], count);
      Copies.copyUncloned(target, targetOffset + done, tile, 0, length);
    }
    return bytes;
  }

  private long nextLength(long remaining) {
    if (shortTiles < SHORT_TILES) {
      shortTiles++;
      return Math.min(remaining, (long) SHORT_TILE_ELEMENTS * size);
    }
    return Math.min(remaining, TILE_BYTES);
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
