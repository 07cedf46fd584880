package io.ccl.runtime.trace;

/** The hash that stamps are chained with. It guards against mistakes, not against forgery. */
public final class Stamps {
  private Stamps() {}

  /** Is one-to-one in each argument, so two sequences that differ in one value never collide. */
  public static long mix(long stamp, long value) {
    long bits = (stamp ^ value) * 0x9e3779b97f4a7c15L + 0x632be59bd9b4e019L;
    return bits ^ (bits >>> 29);
  }

  public static long mix(long stamp, String text) {
    long hash = mix(stamp, text.length());
    for (int i = 0; i < text.length(); i++) {
      hash = mix(hash, text.charAt(i));
    }
    return hash;
  }
}
