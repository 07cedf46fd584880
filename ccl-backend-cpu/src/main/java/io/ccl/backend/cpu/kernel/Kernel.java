package io.ccl.backend.cpu.kernel;

import java.lang.foreign.MemorySegment;

/**
 * The loops for one type, operator and combination of segment classes. Each method returns how many
 * bytes it processed, from the start: all of them in a scalar kernel, and as many as fill whole
 * vectors in a vector kernel.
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
   * Combines {@code operands} runs of elements that start {@code stride} bytes apart, divides or
   * multiplies by {@code operand} if the operator is an average or a scaled sum, and rounds once.
   *
   * <p>A vector kernel accepts more than one run only for the 16-bit floats. For other types,
   * repeated calls of {@link #reduce} give the same result.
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
