package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The kernels of one type, each made on first use. Thread-safe.
 *
 * <p>The JIT compiler optimises a loop for the trip counts that it has seen, and a loop optimised
 * for two iterations is three times slower on a long message. So short, medium and long runs of
 * elements each have their own clone, and speed does not depend on which length came first.
 */
final class KernelTable {
  /** Shorter runs, and the tail that a vector kernel leaves, use {@link #forShortRun}. */
  static final int MEDIUM_BYTES = 64;

  private static final int LONG_BYTES = 256;
  private static final int KINDS = SegmentKinds.COUNT;
  private static final int SLOTS = (highestCode() + 1) * KINDS * KINDS * KINDS;

  private final String template;
  private final boolean mayUseVectors;
  // Read without a lock: a kernel is immutable.
  private final @Nullable Kernel[] shortRuns = new Kernel[SLOTS];
  private final @Nullable Kernel[] mediumRuns = new Kernel[SLOTS];
  private final @Nullable Kernel[] longRuns = new Kernel[SLOTS];
  private final @Nullable Kernel[] beforeVectors = new Kernel[SLOTS];
  private final @Nullable Kernel[] mirroring = new Kernel[SLOTS];
  private long bytesBeforeVectors;

  /** Makes a table that returns scalar kernels for the first {@code bytesBeforeVectors} bytes. */
  KernelTable(DataType<?> type, boolean mayUseVectors, long bytesBeforeVectors) {
    StringBuilder name = new StringBuilder(type.name());
    name.setCharAt(0, Character.toUpperCase(name.charAt(0)));
    this.template = name.toString();
    this.mayUseVectors = mayUseVectors;
    this.bytesBeforeVectors = bytesBeforeVectors;
  }

  private static int highestCode() {
    int highest = ReduceOp.scaledSum(1).code();
    for (ReduceOp op : ReduceOp.values()) {
      highest = Math.max(highest, op.code());
    }
    return highest;
  }

  static int slot(ReduceOp op, MemorySegment target, MemorySegment left, MemorySegment right) {
    int slot = op.code() * KINDS + SegmentKinds.of(target);
    return (slot * KINDS + SegmentKinds.of(left)) * KINDS + SegmentKinds.of(right);
  }

  /** Returns a scalar kernel. */
  Kernel forShortRun(ReduceOp op, int slot) {
    Kernel kernel = shortRuns[slot];
    return kernel != null ? kernel : cloneKernel(shortRuns, "Scalar", op, slot);
  }

  /** Returns the best kernel for {@link #MEDIUM_BYTES} or more. */
  Kernel forLongerRun(ReduceOp op, int slot, long bytes) {
    @Nullable Kernel[] kernels = bytes < LONG_BYTES ? mediumRuns : longRuns;
    Kernel kernel = kernels[slot];
    return kernel != null ? kernel : choose(kernels, op, slot, bytes);
  }

  /**
   * Returns a vector kernel that stores its result in both operands, or null if long runs of this
   * slot do not use vectors yet.
   */
  @Nullable Kernel mirroring(ReduceOp op, int slot) {
    Kernel kernel = mirroring[slot];
    if (kernel != null || longRuns[slot] == null || !mayUseVectors || hasOtherKind(op, slot)) {
      return kernel;
    }
    return Vectors.Hardware.SUITABLE ? cloneKernel(mirroring, "Vector", op, slot) : null;
  }

  private synchronized Kernel choose(
      @Nullable Kernel[] kernels, ReduceOp op, int slot, long bytes) {
    if (!mayUseVectors || hasOtherKind(op, slot)) {
      return cloneKernel(kernels, "Scalar", op, slot);
    }
    if (bytesBeforeVectors > bytes) {
      bytesBeforeVectors -= bytes;
      return cloneKernel(beforeVectors, "Scalar", op, slot);
    }
    bytesBeforeVectors = 0;
    return cloneKernel(kernels, Vectors.Hardware.SUITABLE ? "Vector" : "Scalar", op, slot);
  }

  private static boolean hasOtherKind(ReduceOp op, int slot) {
    Variant variant = variant(op, false, false, slot);
    return variant.target() == MemorySegment.class
        || variant.left() == MemorySegment.class
        || variant.right() == MemorySegment.class;
  }

  @SuppressWarnings("ReferenceEquality") // The arrays are compared by identity.
  private synchronized Kernel cloneKernel(
      @Nullable Kernel[] kernels, String suffix, ReduceOp op, int slot) {
    Kernel kernel = kernels[slot];
    if (kernel == null) {
      boolean forLongRuns = kernels != shortRuns && kernels != mediumRuns;
      kernel =
          (Kernel)
              variant(op, forLongRuns, kernels == mirroring, slot)
                  .instantiate(template.concat(suffix));
      kernels[slot] = kernel;
    }
    return kernel;
  }

  private static Variant variant(ReduceOp op, boolean longRuns, boolean mirrors, int slot) {
    return new Variant(
        op,
        longRuns,
        mirrors,
        SegmentKinds.type(slot / KINDS / KINDS % KINDS),
        SegmentKinds.type(slot / KINDS % KINDS),
        SegmentKinds.type(slot % KINDS));
  }
}
