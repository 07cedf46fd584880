package io.ccl.runtime.progress;

/** Work that whoever has the {@link ProgressLock} keeps moving: point-to-point messages. */
public interface MessageProgress {
  /** Returns whether something is pending. Any thread may ask. */
  boolean hasWork();

  /** Does what can be done without waiting, and returns whether anything moved. It never throws. */
  boolean pump();

  /** Returns whether it has to be pumped before the backend's own collectives may be used. */
  boolean holdsLibrary();
}
