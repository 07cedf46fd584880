package io.ccl.backend.cpu.kernel;

/** Blocks of working space for the calling thread, small enough to stay in the L1 cache. */
final class Scratch {
  static final int ELEMENTS = 2048;

  // Plain arrays, so that a pooled thread does not keep this class's loader alive.
  private static final ThreadLocal<char[]> CHARS =
      ThreadLocal.withInitial(() -> new char[ELEMENTS]);
  private static final ThreadLocal<float[]> FLOATS =
      ThreadLocal.withInitial(() -> new float[ELEMENTS]);

  private Scratch() {}

  static char[] chars() {
    return CHARS.get();
  }

  static float[] floats() {
    return FLOATS.get();
  }
}
