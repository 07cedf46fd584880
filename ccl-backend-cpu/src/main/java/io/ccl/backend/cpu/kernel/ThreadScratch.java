package io.ccl.backend.cpu.kernel;

/** Blocks of working space for the calling thread, small enough to stay in the L1 cache. */
final class ThreadScratch {
  // A float16 loop spends some scalar iterations on each block: with half this size it is a third
  // slower.
  static final int ELEMENTS = 4096;

  // Plain arrays, so that a pooled thread does not keep this class's loader alive.
  private static final ThreadLocal<char[]> CHARS =
      ThreadLocal.withInitial(() -> new char[ELEMENTS]);
  private static final ThreadLocal<float[]> FLOATS =
      ThreadLocal.withInitial(() -> new float[ELEMENTS]);

  private ThreadScratch() {}

  static char[] chars() {
    return CHARS.get();
  }

  static float[] floats() {
    return FLOATS.get();
  }
}
