package io.ccl.backend.aeron;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.ref.SoftReference;

/**
 * Whether the process has the heap and the descriptors to open a stream. Aeron cannot repeat a step
 * that fails half way for want of either, so they are looked for first. The {@link AeronNode}'s
 * lock guards it.
 */
final class ResourceCheck {
  /** What to do about running out of descriptors. */
  static final String RAISE_LIMIT = "raise ulimit -n, or close files, sockets or communicators";

  private static final File NULL_DEVICE = new File("/dev/null");
  private static final int RESERVE_BYTES = 128 * 1024;

  /** Each look at a full heap costs a full collection. */
  private static final long HEAP_PAUSE_NANOS = 100_000_000;

  // The JVM clears it before it throws OutOfMemoryError, so while it holds there is room.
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

  /** Returns whether there is heap, and a descriptor for one log. */
  boolean suffice() {
    try {
      return hasHeap() && hasDescriptors(1);
    } catch (OutOfMemoryError full) {
      return false;
    }
  }

  /** Returns whether so many files can be opened at once. Any thread may ask. */
  static boolean hasDescriptors(int count) {
    try (FileInputStream _ = new FileInputStream(NULL_DEVICE)) {
      return count == 1 || hasDescriptors(count - 1);
    } catch (IOException e) {
      return !NULL_DEVICE.canRead();
    }
  }

  /** Returns whether a failure, or a driver's report of one, says that descriptors ran out. */
  static boolean isOutOfDescriptors(Throwable failure) {
    return says(failure, "Too many open files");
  }

  /** Returns whether a driver refused because a file or socket would not open, as may pass. */
  static boolean isPassing(Throwable refusal) {
    return isOutOfDescriptors(refusal) || says(refusal, "UncheckedIOException");
  }

  private static boolean says(Throwable failure, String text) {
    return String.valueOf(failure.getMessage()).contains(text)
        || (failure.getCause() != null && says(failure.getCause(), text));
  }
}
