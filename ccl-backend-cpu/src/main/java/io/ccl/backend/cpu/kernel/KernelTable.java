package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the kernel for each use of one type. Thread-safe.
 *
 * <p>A use is an operator, the classes of three segments, and a {@link Shape}. Every use starts on
 * the {@link TileKernel}. Once a use has done enough work, {@link KernelWarmUp} clones a scalar or
 * vector kernel for it, has it compiled, and installs it here. All kernels give the same bits.
 */
final class KernelTable {
  /** Shorter runs, and what a vector kernel leaves over, are short. */
  static final int MEDIUM_BYTES = 64;

  static final int LONG_BYTES = 256;

  /**
   * What a clone is compiled for. The compiler shapes a loop for the trip counts that it has seen,
   * and a loop shaped for two vectors runs a long message three times slower.
   */
  enum Shape {
    SHORT_REDUCE,
    MEDIUM_REDUCE,
    LONG_REDUCE,
    SHORT_FOLD,
    MEDIUM_FOLD,
    LONG_FOLD,
    /** A long reduce that also stores its result over the right operand. */
    MIRRORING_REDUCE;

    static Shape ofReduce(long bytes) {
      return bytes < MEDIUM_BYTES ? SHORT_REDUCE : bytes < LONG_BYTES ? MEDIUM_REDUCE : LONG_REDUCE;
    }

    static Shape ofFold(long bytes) {
      return bytes < MEDIUM_BYTES ? SHORT_FOLD : bytes < LONG_BYTES ? MEDIUM_FOLD : LONG_FOLD;
    }

    boolean isShort() {
      return this == SHORT_REDUCE || this == SHORT_FOLD;
    }

    boolean isLong() {
      return this == LONG_REDUCE || this == LONG_FOLD || this == MIRRORING_REDUCE;
    }

    boolean folds() {
      return this == SHORT_FOLD || this == MEDIUM_FOLD || this == LONG_FOLD;
    }
  }

  /** Compiling a clone takes a core for some tenths of a second, which less work cannot repay. */
  private static final int WORK_BEFORE_CLONE = 256 << 20;

  /** A call's fixed cost on tiles, as the bytes that it could reduce in that time. */
  private static final int WORK_PER_CALL = 2 << 10;

  private static final int KINDS = SegmentKinds.COUNT;
  private static final int SHAPES = Shape.values().length;
  private static final int SLOTS_PER_OPERATOR = KINDS * KINDS * KINDS;

  /** The uses of one operator, by shape and segment classes. Races only lose a little work. */
  private static final class Uses {
    final Kernel tiles;
    final @Nullable Kernel[] clones = new Kernel[SHAPES * SLOTS_PER_OPERATOR];
    final int[] work = new int[SHAPES * SLOTS_PER_OPERATOR];

    Uses(Kernel tiles) {
      this.tiles = tiles;
    }
  }

  // For a complex type, the type of its parts: all its operators but PRODUCT treat them separately.
  private final DataType<?> type;
  private final boolean complex;
  private final String name;
  private final Arithmetic.@Nullable Kernels forced;
  private final @Nullable Uses[] byOperator = new Uses[highestCode() + 1];

  /** With {@code forced} kernels it uses those from the first call, and never changes them. */
  KernelTable(DataType<?> elements, Arithmetic.@Nullable Kernels forced) {
    this.complex = elements.isComplex();
    this.type =
        !complex ? elements : elements == DataType.COMPLEX64 ? DataType.FLOAT32 : DataType.FLOAT64;
    StringBuilder capitalized = new StringBuilder(type.name());
    capitalized.setCharAt(0, Character.toUpperCase(capitalized.charAt(0)));
    this.name = capitalized.toString();
    this.forced = forced;
  }

  private static int highestCode() {
    int highest = ReduceOp.scaledSum(1).code();
    for (ReduceOp op : ReduceOp.values()) {
      highest = Math.max(highest, op.code());
    }
    return highest;
  }

  static int slot(MemorySegment target, MemorySegment left, MemorySegment right) {
    return (SegmentKinds.of(target) * KINDS + SegmentKinds.of(left)) * KINDS
        + SegmentKinds.of(right);
  }

  /**
   * Returns the kernel for a run of this many bytes, and counts the work. For {@code
   * MIRRORING_REDUCE} that is a {@link TileKernel}, which does not mirror, until there is a clone.
   */
  @SuppressWarnings("EnumOrdinal")
  Kernel get(ReduceOp op, Shape shape, int slot, long bytes) {
    Uses uses = byOperator[op.code()];
    int use = shape.ordinal() * SLOTS_PER_OPERATOR + slot;
    Kernel clone = uses == null ? null : uses.clones[use];
    return clone != null ? clone : beforeClone(op, shape, slot, use, bytes);
  }

  private Kernel beforeClone(ReduceOp op, Shape shape, int slot, int use, long bytes) {
    Uses known = byOperator[op.code()];
    Uses uses = known != null ? known : addOperator(op);
    if (uses.tiles instanceof ComplexProduct) {
      return uses.tiles;
    }
    if (forced != null) {
      Kernel clone =
          forced == Arithmetic.Kernels.TILES
              ? null
              : newClone(op, shape, slot, forced == Arithmetic.Kernels.VECTOR);
      uses.clones[use] = clone == null ? uses.tiles : clone;
      return clone == null ? uses.tiles : clone;
    }
    int work = uses.work[use];
    if (work < WORK_BEFORE_CLONE) {
      work = (int) Math.min(WORK_BEFORE_CLONE, work + WORK_PER_CALL + bytes);
      uses.work[use] = work;
      if (work == WORK_BEFORE_CLONE) {
        try {
          WarmUpThread.submit(new KernelWarmUp(this, type, op, shape, slot, bytes));
        } catch (OutOfMemoryError e) {
          uses.work[use] = 0;
        }
      }
    }
    return uses.tiles;
  }

  private synchronized Uses addOperator(ReduceOp op) {
    Uses uses = byOperator[op.code()];
    if (uses == null) {
      uses =
          new Uses(
              complex && op == ReduceOp.PRODUCT
                  ? new ComplexProduct(type)
                  : (Kernel) TileKernels.of(name, type, op));
      byOperator[op.code()] = uses;
    }
    return uses;
  }

  Kernel tiles(ReduceOp op) {
    return addOperator(op).tiles;
  }

  /** Makes callers use a kernel from now on. It is immutable, so they need no lock to read it. */
  @SuppressWarnings("EnumOrdinal")
  void install(ReduceOp op, Shape shape, int slot, Kernel kernel) {
    addOperator(op).clones[shape.ordinal() * SLOTS_PER_OPERATOR + slot] = kernel;
  }

  /** Returns a new clone, or null if only a vector kernel would do and none can run. */
  @Nullable Kernel newClone(ReduceOp op, Shape shape, int slot, boolean mayUseVectors) {
    Variant variant =
        new Variant(
            op,
            shape.isLong(),
            shape == Shape.MIRRORING_REDUCE,
            SegmentKinds.type(kind(slot, 0)),
            SegmentKinds.type(kind(slot, 1)),
            SegmentKinds.type(kind(slot, 2)));
    String vectorKernel =
        mayUseVectors && !shape.isShort() ? Vectors.kernelFor(type, variant, shape.folds()) : null;
    if (vectorKernel != null) {
      return (Kernel) variant.instantiate(name.concat(vectorKernel));
    }
    // On a long run the scalar kernel cannot beat the tile kernel, whose loops the JIT vectorises.
    return variant.mirrors() || (shape.isLong() && forced == null)
        ? null
        : (Kernel) variant.instantiate(name.concat("Scalar"));
  }

  /** Returns the segment kind of the target (0), the left operand (1) or the right one (2). */
  static int kind(int slot, int position) {
    return (position == 0 ? slot / KINDS / KINDS : position == 1 ? slot / KINDS : slot) % KINDS;
  }
}
