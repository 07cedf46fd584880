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
    (clone != null ? clone : cloneKernel(slot))
        .move(target, targetOffset, source, sourceOffset, bytes);
  }

  private static synchronized Copies cloneKernel(int slot) {
    Copies clone = CLONES[slot];
    if (clone == null) {
      Class<? extends MemorySegment> source = SegmentKinds.type(slot % KINDS);
      Variant variant =
          new Variant(ReduceOp.SUM, false, false, SegmentKinds.type(slot / KINDS), source, source);
      clone = (Copies) variant.instantiate("CopyKernel");
      CLONES[slot] = clone;
    }
    return clone;
  }

  abstract void move(
      MemorySegment target, long targetOffset, MemorySegment source, long sourceOffset, long bytes);
}
