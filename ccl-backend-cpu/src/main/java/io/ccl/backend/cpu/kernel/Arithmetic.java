package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The arithmetic of {@link io.ccl.spi.RankDevice} for one type, with lengths in bytes. It picks the
 * kernel for each call, and makes it on first use. Thread-safe.
 */
public final class Arithmetic {
  /** Shorter runs are quicker in scalar code. */
  private static final int MIN_VECTOR_BYTES = 64;

  /** Scalar code does this much before the Vector API is worth the time that it takes to load. */
  private static final long BYTES_BEFORE_VECTORS = 64 << 10;

  /** A fold keeps this much of its target in the L1 cache while the operands pass by. */
  private static final int FOLD_BLOCK_BYTES = 8 << 10;

  private static final int KINDS = SegmentKinds.COUNT;
  private static final int SLOTS = (ReduceOp.values().size() + 1) * KINDS * KINDS * KINDS;
  private static final Kernel NONE = new Kernel();

  // Shared by all communicators, as classes are, so that each kernel is compiled once.
  private static final AtomicReferenceArray<@Nullable Arithmetic> SHARED =
      new AtomicReferenceArray<>(DataType.values().size());

  private final DataType<?> type;
  private final boolean roundsEachStep;
  // Read without a lock: a kernel has no fields.
  private final @Nullable Kernel[] scalar = new Kernel[SLOTS];
  private final @Nullable Kernel[] vector = new Kernel[SLOTS];
  private final boolean mayUseVectors;
  private long bytesBeforeVectors;

  private Arithmetic(DataType<?> type, boolean mayUseVectors, long bytesBeforeVectors) {
    this.type = type;
    this.roundsEachStep = type.isFloatingPoint() && type.byteSize() == 2;
    this.mayUseVectors = mayUseVectors;
    this.bytesBeforeVectors = bytesBeforeVectors;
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

  /** Returns arithmetic that never uses vectors, or uses them from the first call, to compare. */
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
    int slot = slot(op, target, left, right);
    long done = 0;
    if (bytes >= MIN_VECTOR_BYTES) {
      done =
          vector(op, slot, bytes)
              .reduce(target, targetOffset, left, leftOffset, right, rightOffset, bytes);
    }
    if (done < bytes) {
      scalar(op, slot)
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
    if (bytes < MIN_VECTOR_BYTES || (roundsEachStep && (operands > 2 || op != combiner))) {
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
    int slot = slot(op, target, source, source);
    double operand = op == ReduceOp.AVG ? ranks : op.factor();
    long done = 0;
    if (bytes >= MIN_VECTOR_BYTES) {
      done =
          vector(op, slot, bytes).fold(target, to, source, from, bytes, operands, bytes, operand);
    }
    if (done < bytes) {
      scalar(op, slot)
          .fold(target, to + done, source, from + done, bytes, operands, bytes - done, operand);
    }
  }

  private static int slot(
      ReduceOp op, MemorySegment target, MemorySegment left, MemorySegment right) {
    int slot = op.code() * KINDS + SegmentKinds.of(target);
    return (slot * KINDS + SegmentKinds.of(left)) * KINDS + SegmentKinds.of(right);
  }

  private Kernel scalar(ReduceOp op, int slot) {
    Kernel kernel = scalar[slot];
    return kernel != null ? kernel : link(scalar, "Scalar", op, slot);
  }

  private Kernel vector(ReduceOp op, int slot, long bytes) {
    Kernel kernel = vector[slot];
    return kernel != null ? kernel : linkVector(op, slot, bytes);
  }

  private synchronized Kernel linkVector(ReduceOp op, int slot, long bytes) {
    if (bytesBeforeVectors > bytes) {
      bytesBeforeVectors -= bytes;
      return NONE;
    }
    bytesBeforeVectors = 0;
    if (!mayUseVectors || !Vectors.Hardware.SUITABLE) {
      vector[slot] = NONE;
    }
    return link(vector, "Vector", op, slot);
  }

  private synchronized Kernel link(@Nullable Kernel[] table, String suffix, ReduceOp op, int slot) {
    Kernel kernel = table[slot];
    if (kernel == null) {
      Variant variant =
          new Variant(
              op,
              SegmentKinds.type(slot / KINDS / KINDS % KINDS),
              SegmentKinds.type(slot / KINDS % KINDS),
              SegmentKinds.type(slot % KINDS));
      StringBuilder name = new StringBuilder(type.name()).append(suffix);
      name.setCharAt(0, Character.toUpperCase(name.charAt(0)));
      kernel = (Kernel) variant.instantiate(name.toString());
      table[slot] = kernel;
    }
    return kernel;
  }
}
