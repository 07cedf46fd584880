package io.ccl.backend.cpu.kernel;

import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Copies between segments, at a speed that does not depend on which segment classes the JVM has
 * seen.
 */
public abstract class Copies {
  private static final int KINDS = SegmentKinds.COUNT;

  // Read without a lock, which is safe because a clone has no instance fields.
  private static final @Nullable Copies[] CLONES = new Copies[KINDS * KINDS];

  /** A clone saves some nanoseconds a copy, and making it takes milliseconds. */
  private static final int COPIES_BEFORE_CLONE = 100_000;

  // Races only lose a few counts.
  private static final int[] COPIES = new int[KINDS * KINDS];

  Copies() {}

  /** Does what {@link MemorySegment#copy} does, with the target first. */
  public static void copy(
      MemorySegment target,
      long targetOffset,
      MemorySegment source,
      long sourceOffset,
      long bytes) {
    int slot = SegmentKinds.of(target) * KINDS + SegmentKinds.of(source);
    Copies clone = CLONES[slot];
    if (clone != null) {
      clone.move(target, targetOffset, source, sourceOffset, bytes);
    } else {
      copyUncloned(target, targetOffset, source, sourceOffset, bytes);
      if (++COPIES[slot] == COPIES_BEFORE_CLONE) {
        try {
          WarmUpThread.submit(new WarmUp(slot));
        } catch (OutOfMemoryError e) {
          COPIES[slot] = 0;
        }
      }
    }
  }

  /**
   * The JIT's first compiler takes milliseconds over each call of {@link MemorySegment#copy}, which
   * it must inline. This method is too long for it to inline, so it pays that only once.
   */
  static void copyUncloned(
      MemorySegment target,
      long targetOffset,
      MemorySegment source,
      long sourceOffset,
      long bytes) {
    if ((targetOffset | sourceOffset | bytes) < 0) {
      throw new IndexOutOfBoundsException(
          "cannot copy %d bytes from %d to %d".formatted(bytes, sourceOffset, targetOffset));
    }
    MemorySegment.copy(source, sourceOffset, target, targetOffset, bytes);
  }

  /** Clones the kernel for a pair of segment classes, has it compiled, and installs it. */
  private record WarmUp(int slot) implements Runnable {
    private static final int CALLS = 50_000;
    private static final int LONGEST_BYTES = 128;

    @Override
    public void run() {
      Copies clone = cloneFor(slot / KINDS, slot % KINDS);
      MemorySegment target = SegmentKinds.allocate(slot / KINDS, LONGEST_BYTES);
      MemorySegment source = SegmentKinds.allocate(slot % KINDS, LONGEST_BYTES);
      for (int call = 0; call < CALLS; call++) {
        clone.move(target, 0, source, 0, LONGEST_BYTES >> (call % 8));
      }
      CLONES[slot] = clone;
    }
  }

  static Copies cloneFor(int targetKind, int sourceKind) {
    Class<? extends MemorySegment> source = SegmentKinds.type(sourceKind);
    Variant variant =
        new Variant(ReduceOp.SUM, false, false, SegmentKinds.type(targetKind), source, source);
    return (Copies) variant.instantiate("CopyKernel");
  }

  abstract void move(
      MemorySegment target, long targetOffset, MemorySegment source, long sourceOffset, long bytes);
}
