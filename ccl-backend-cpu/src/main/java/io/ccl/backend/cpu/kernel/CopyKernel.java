package io.ccl.backend.cpu.kernel;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/** The template that {@link Copies} clones for each pair of segment classes. */
final class CopyKernel extends Copies {
  private static final Variant VARIANT = Variant.of(MethodHandles.lookup());
  private static final Class<? extends MemorySegment> TARGET = VARIANT.target();
  private static final Class<? extends MemorySegment> SOURCE = VARIANT.left();

  @Override
  void move(MemorySegment anyTarget, long to, MemorySegment anySource, long from, long bytes) {
    MemorySegment target = TARGET.cast(anyTarget);
    MemorySegment source = SOURCE.cast(anySource);
    // Copies 4 to 16 bytes as two words, the first and the last, which may overlap.
    if (bytes > 16 || bytes < 4) {
      MemorySegment.copy(source, from, target, to, bytes);
    } else if (bytes >= 8) {
      long first = source.get(JAVA_LONG_UNALIGNED, from);
      long last = source.get(JAVA_LONG_UNALIGNED, from + bytes - 8);
      target.set(JAVA_LONG_UNALIGNED, to + bytes - 8, last);
      target.set(JAVA_LONG_UNALIGNED, to, first);
    } else {
      int first = source.get(JAVA_INT_UNALIGNED, from);
      int last = source.get(JAVA_INT_UNALIGNED, from + bytes - 4);
      target.set(JAVA_INT_UNALIGNED, to + bytes - 4, last);
      target.set(JAVA_INT_UNALIGNED, to, first);
    }
  }
}
