package io.ccl.backend.aeron;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.ref.SoftReference;

/**
 * Checks that the process has the heap and the descriptors to open a stream. Aeron cannot retry a
 * step that fails halfway for lack of either, so they are checked first. Guarded by the {@link
 * AeronNode}'s lock.
 */
final class ResourceCheck {
  /** Advice for error messages about running out of descriptors. */
  static final String RAISE_LIMIT = "raise ulimit -n, or close files, sockets or communicators";

  private static final File NULL_DEVICE = new File("/dev/null");
  private static final int RESERVE_BYTES = 128 * 1024;

  /** The time between checks of a full heap, each of which costs a full garbage collection. */
  private static final long HEAP_PAUSE_NANOS = 100_000_000;

  // The JVM clears soft references before it throws OutOfMemoryError, so there is room while this
  // is set.
  private SoftReference<byte[]> reserve = new SoftReference<>(new byte[RESERVE_BYTES]);
  private long heapFullNanos = System.nanoTime() - HEAP_PAUSE_NANOS;

  boolean hasHeap() {
    if (reserve.get() != null) {
      return true;
    }
    if (System.nanoTime() - heapFullNanos < HEAP_PAUSE_NANOS) {
      return false;
    }
    try {
      reserve = new SoftReference<>(new byte[RESERVE_BYTES]);
      return true;
    } catch (OutOfMemoryError full) {
      heapFullNanos = System.nanoTime();
      return false;
    }
  }

  /** Returns whether there is free heap, and a free descriptor for one log. */
  boolean canOpenLog() {
    try {
      return hasHeap() && hasDescriptors(1);
    } catch (OutOfMemoryError full) {
      return false;
    }
  }

  /** Returns whether {@code count} more files can be open at once. Thread-safe. */
  static boolean hasDescriptors(int count) {
    try (FileInputStream _ = new FileInputStream(NULL_DEVICE)) {
      return count == 1 || hasDescriptors(count - 1);
    } catch (IOException e) {
      return !NULL_DEVICE.canRead();
    }
  }

  /** Returns whether a failure, or a driver's report of one, says that descriptors ran out. */
  static boolean isOutOfDescriptors(Throwable failure) {
    return mentions(failure, "Too many open files");
  }

  /**
   * Returns whether the driver refused because a file or socket failed to open, which may be
   * temporary.
   */
  static boolean isTemporary(Throwable refusal) {
    return isOutOfDescriptors(refusal) || mentions(refusal, "UncheckedIOException");
  }

  private static boolean mentions(Throwable failure, String text) {
    return String.valueOf(failure.getMessage()).contains(text)
        || (failure.getCause() != null && mentions(failure.getCause(), text));
  }
}
