package io.ccl.runtime.progress;

/** Point-to-point messages, which are moved by whichever thread holds the {@link ProgressLock}. */
public interface MessageProgress {
  /** Returns whether something is pending. Any thread may ask. */
  boolean hasWork();

  /** Does what can be done without waiting, and returns whether anything moved. It never throws. */
  boolean pump();

  /** Returns how often it has been pumped. Any thread may ask, and may get an old answer. */
  int pumps();
}
