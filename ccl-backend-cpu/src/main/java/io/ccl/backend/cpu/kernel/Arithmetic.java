package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.KernelTable.Shape;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The arithmetic of {@link io.ccl.spi.RankDevice} for one type, with lengths in bytes. Thread-safe.
 */
public final class Arithmetic {
  /** The kinds of kernel, for tests and benchmarks to choose. */
  public enum Kernels {
    TILES,
    SCALAR,
    VECTOR
  }

  /** A fold works in blocks of this size, so its target stays in the L1 cache for all operands. */
  private static final int FOLD_BLOCK_BYTES = 8 << 10;

  // One for each type in the JVM, not for each communicator, so that each kernel is compiled once.
  private static final AtomicReferenceArray<@Nullable Arithmetic> SHARED =
      new AtomicReferenceArray<>(DataType.values().size());

  private final boolean roundsEachStep;
  private final KernelTable kernels;

  private Arithmetic(DataType<?> type, @Nullable Kernels forced) {
    this.roundsEachStep = roundsEachStep(type);
    this.kernels = new KernelTable(type, forced);
  }

  /** Returns whether a chain of reductions would round more often than a fold does. */
  static boolean roundsEachStep(DataType<?> type) {
    return type.isFloatingPoint() && type.byteSize() <= 2;
  }

  /** Returns the fastest arithmetic that this JVM can run. */
  public static Arithmetic of(DataType<?> type) {
    Arithmetic known = SHARED.get(type.code());
    if (known != null) {
      return known;
    }
    Arithmetic made = new Arithmetic(type, null);
    known = SHARED.compareAndExchange(type.code(), null, made);
    return known == null ? made : known;
  }

  /** Returns arithmetic that uses one kind of kernel from its first call, wherever it can. */
  public static Arithmetic forced(DataType<?> type, Kernels kernels) {
    return new Arithmetic(type, kernels);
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
    int slot = KernelTable.slot(target, left, right);
    long done =
        kernels
            .get(op, Shape.ofReduce(bytes), slot, bytes)
            .reduce(target, targetOffset, left, leftOffset, right, rightOffset, bytes);
    if (done < bytes) {
      kernels
          .get(op, Shape.SHORT_REDUCE, slot, bytes - done)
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
    Kernel kernel =
        SegmentKinds.of(own) == SegmentKinds.of(other)
            ? kernels.get(op, Shape.MIRRORING_REDUCE, KernelTable.slot(own, own, other), bytes)
            : kernels.tiles(op);
    long done = 0;
    if (!(kernel instanceof TileKernel)) {
      done = kernel.reduce(own, ownAt, own, ownAt, other, otherAt, bytes);
    }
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
    int slot = KernelTable.slot(target, source, source);
    double operand = op == ReduceOp.AVG ? ranks : op.factor();
    long done =
        kernels
            .get(op, Shape.ofFold(bytes), slot, bytes)
            .fold(target, to, source, from, bytes, operands, bytes, operand);
    if (done < bytes) {
      kernels
          .get(op, Shape.SHORT_FOLD, slot, bytes - done)
          .fold(target, to + done, source, from + done, bytes, operands, bytes - done, operand);
    }
  }
}
