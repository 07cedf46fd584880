package io.ccl.backend.cpu.kernel;

import java.lang.foreign.MemorySegment;

/**
 * The loops of one type, operator and combination of segment classes. Each returns how many of the
 * leading bytes it did: all for a scalar kernel, and the whole vectors for a vector kernel.
 */
abstract class Kernel {
  /** Sets {@code target[i] = left[i] op right[i]}. */
  abstract long reduce(
      MemorySegment target,
      long targetOffset,
      MemorySegment left,
      long leftOffset,
      MemorySegment right,
      long rightOffset,
      long bytes);

  /**
   * Folds one or more runs that start {@code stride} bytes apart, divides or multiplies by {@code
   * operand} if the operator has such a last step, and rounds once. A vector kernel of any type but
   * a 16-bit float takes only one run, since {@link #reduce} loses nothing there.
   */
  abstract long fold(
      MemorySegment target,
      long targetOffset,
      MemorySegment source,
      long sourceOffset,
      long stride,
      int operands,
      long bytes,
      double operand);
}
