package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The arithmetic of {@link io.ccl.spi.RankDevice} for one type, with lengths in bytes. Thread-safe.
 */
public final class Arithmetic {
  /**
   * A type's first reductions, up to this many bytes, are scalar: the Vector API is slow to load.
   */
  private static final long BYTES_BEFORE_VECTORS = 64 << 10;

  /** A fold works in blocks of this size, so its target stays in the L1 cache for all operands. */
  private static final int FOLD_BLOCK_BYTES = 8 << 10;

  // One for each type in the JVM, not for each communicator, so that each kernel is compiled once.
  private static final AtomicReferenceArray<@Nullable Arithmetic> SHARED =
      new AtomicReferenceArray<>(DataType.values().size());

  private final boolean roundsEachStep;
  private final KernelTable kernels;

  private Arithmetic(DataType<?> type, boolean mayUseVectors, long bytesBeforeVectors) {
    this.roundsEachStep = type.isFloatingPoint() && type.byteSize() == 2;
    this.kernels = new KernelTable(type, mayUseVectors, bytesBeforeVectors);
  }

  /** Returns the fastest arithmetic that this JVM can run. */
  public static Arithmetic of(DataType<?> type) {
    Arithmetic known = SHARED.get(type.code());
    if (known != null) {
      return known;
    }
    Arithmetic made = new Arithmetic(type, Vectors.AVAILABLE, BYTES_BEFORE_VECTORS);
    known = SHARED.compareAndExchange(type.code(), null, made);
    return known == null ? made : known;
  }

  /** For tests: returns arithmetic that never uses vectors, or uses them from the first call. */
  public static Arithmetic forced(DataType<?> type, boolean vectors) {
    return new Arithmetic(type, vectors, 0);
  }

  /** See {@link io.ccl.spi.RankDevice#reduce}. */
  public void reduce(
      ReduceOp op,
      MemorySegment target,
      long targetOffset,
      MemorySegment left,
      long leftOffset,
      MemorySegment right,
      long rightOffset,
      long bytes) {
    int slot = KernelTable.slot(op, target, left, right);
    long done = 0;
    if (bytes >= KernelTable.MEDIUM_BYTES) {
      done =
          kernels
              .forLongerRun(op, slot, bytes)
              .reduce(target, targetOffset, left, leftOffset, right, rightOffset, bytes);
    }
    if (done < bytes) {
      kernels
          .forShortRun(op, slot)
          .reduce(
              target,
              targetOffset + done,
              left,
              leftOffset + done,
              right,
              rightOffset + done,
              bytes - done);
    }
  }

  /** Reduces two ranges that do not overlap, and stores the result in both. */
  public void reduceIntoBoth(
      ReduceOp op, MemorySegment own, long ownAt, MemorySegment other, long otherAt, long bytes) {
    Kernel mirroring =
        SegmentKinds.of(own) == SegmentKinds.of(other)
            ? kernels.mirroring(op, KernelTable.slot(op, own, own, other))
            : null;
    long done =
        mirroring == null ? 0 : mirroring.reduce(own, ownAt, own, ownAt, other, otherAt, bytes);
    for (; done < bytes; done += FOLD_BLOCK_BYTES) {
      long length = Math.min(FOLD_BLOCK_BYTES, bytes - done);
      reduce(op, own, ownAt + done, own, ownAt + done, other, otherAt + done, length);
      Copies.copy(other, otherAt + done, own, ownAt + done, length);
    }
  }

  /** See {@link io.ccl.spi.RankDevice#finish}. */
  public void finish(ReduceOp op, MemorySegment memory, long offset, long bytes, int ranks) {
    foldInOnePass(op, memory, offset, memory, offset, 1, bytes, ranks);
  }

  /** See {@link io.ccl.spi.RankDevice#fold}. */
  public void fold(
      ReduceOp op,
      MemorySegment target,
      long targetOffset,
      MemorySegment source,
      long sourceOffset,
      int operands,
      long bytes) {
    ReduceOp combiner = op.combiner();
    if (bytes < KernelTable.MEDIUM_BYTES || (roundsEachStep && (operands > 2 || op != combiner))) {
      foldInOnePass(op, target, targetOffset, source, sourceOffset, operands, bytes, operands);
      return;
    }
    for (long done = 0; done < bytes; done += FOLD_BLOCK_BYTES) {
      long length = Math.min(FOLD_BLOCK_BYTES, bytes - done);
      long to = targetOffset + done;
      long from = sourceOffset + done;
      reduce(combiner, target, to, source, from, source, from + bytes, length);
      for (int k = 2; k < operands; k++) {
        reduce(combiner, target, to, target, to, source, from + k * bytes, length);
      }
      if (op != combiner) {
        finish(op, target, to, length, operands);
      }
    }
  }

  private void foldInOnePass(
      ReduceOp op,
      MemorySegment target,
      long to,
      MemorySegment source,
      long from,
      int operands,
      long bytes,
      int ranks) {
    int slot = KernelTable.slot(op, target, source, source);
    double operand = op == ReduceOp.AVG ? ranks : op.factor();
    long done = 0;
    if (bytes >= KernelTable.MEDIUM_BYTES) {
      done =
          kernels
              .forLongerRun(op, slot, bytes)
              .fold(target, to, source, from, bytes, operands, bytes, operand);
    }
    if (done < bytes) {
      kernels
          .forShortRun(op, slot)
          .fold(target, to + done, source, from + done, bytes, operands, bytes - done, operand);
    }
  }
}
