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

  // The JIT compiles a loop after about 200 calls, or else only after 60,000 iterations. So before
  // its first long run, a kernel calls its loops that often on a few scratch elements.
  private static final int PRIMING_CALLS = 256;
  private static final int PRIMING_ELEMENTS = 16;

  // The indices in what newTiles returns.
  private static final int LEFT = 0;
  private static final int LEFT_SEGMENT = 1;
  private static final int RIGHT = 2;
  private static final int RIGHT_SEGMENT = 3;
  private static final int VALUES = 4;
  private static final int BITS = 5;
  private static final int BITS_SEGMENT = 6;

  final ReduceOp op;
  final ReduceOp combiner;
  private final int size;
  private boolean reducePrimed;
  private boolean foldPrimed;

  /** Holds only the JDK's classes, so that a pooled thread does not keep ccl's loader alive. */
  private final ThreadLocal<Object[]> threadTiles;

  TileKernel(DataType<?> type, ReduceOp op, ThreadLocal<Object[]> threadTiles) {
    this.op = op;
    this.combiner = op.combiner();
    this.size = type.byteSize();
    this.threadTiles = threadTiles;
  }

  /**
   * Returns two tiles, each followed by a segment over it; an array of widened values; and an
   * integer array for a tile's bits, with its segment. That is the first tile if it holds integers.
   */
  abstract Object[] newTiles(int count);

  /** Sets {@code left[i] = left[i] op right[i]}. It may overwrite the values. */
  abstract void combine(Object left, Object right, Object values, int count);

  abstract void widen(Object values, Object tile, int count);

  /** Sets {@code values[i] = values[i] op tile[i]}, without rounding to the type. */
  abstract void accumulate(Object values, Object tile, int count);

  /** Divides for AVG, and otherwise multiplies. */
  abstract void lastStep(Object values, int count, double operand);

  /** Rounds to the type. */
  abstract void narrow(Object tile, Object values, int count);

  /** Gives each NaN the canonical bits. */
  abstract void canonicalize(Object bits, int count);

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
    if (!reducePrimed && bytes > PRIMING_ELEMENTS * Long.BYTES) {
      reducePrimed = true;
      primeReduce(tiles);
    }
    for (long done = 0; done < bytes; done += TILE_BYTES) {
      long length = Math.min(bytes - done, TILE_BYTES);
      Copies.copyUncloned(leftTile, 0, left, leftOffset + done, length);
      Copies.copyUncloned(rightTile, 0, right, rightOffset + done, length);
      combine(tiles[LEFT], tiles[RIGHT], tiles[VALUES], (int) length / size);
      store(target, targetOffset + done, tiles, (int) length);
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
    if (!foldPrimed && bytes > PRIMING_ELEMENTS * Long.BYTES) {
      foldPrimed = true;
      primeFold(tiles, operand);
    }
    for (long done = 0; done < bytes; done += TILE_BYTES) {
      long length = Math.min(bytes - done, TILE_BYTES);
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
      store(target, targetOffset + done, tiles, (int) length);
    }
    return bytes;
  }

  /** Copies the first tile out, with canonical NaNs. */
  @SuppressWarnings("ReferenceEquality")
  private void store(MemorySegment target, long offset, Object[] tiles, int bytes) {
    // The JIT cannot vectorise Float.floatToRawIntBits, so a bulk copy gets the bits.
    MemorySegment bits = (MemorySegment) tiles[BITS_SEGMENT];
    if (bits != tiles[LEFT_SEGMENT]) {
      Copies.copyUncloned(bits, 0, (MemorySegment) tiles[LEFT_SEGMENT], 0, bytes);
    }
    canonicalize(tiles[BITS], bytes / size);
    Copies.copyUncloned(target, offset, bits, 0, bytes);
  }

  private void primeReduce(Object[] tiles) {
    for (int call = 0; call < PRIMING_CALLS; call++) {
      combine(tiles[LEFT], tiles[RIGHT], tiles[VALUES], PRIMING_ELEMENTS);
      canonicalize(tiles[BITS], PRIMING_ELEMENTS);
    }
  }

  private void primeFold(Object[] tiles, double operand) {
    for (int call = 0; call < PRIMING_CALLS; call++) {
      widen(tiles[VALUES], tiles[LEFT], PRIMING_ELEMENTS);
      accumulate(tiles[VALUES], tiles[LEFT], PRIMING_ELEMENTS);
      if (op != combiner) {
        lastStep(tiles[VALUES], PRIMING_ELEMENTS, operand);
      }
      narrow(tiles[RIGHT], tiles[VALUES], PRIMING_ELEMENTS);
      canonicalize(tiles[BITS], PRIMING_ELEMENTS);
    }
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
