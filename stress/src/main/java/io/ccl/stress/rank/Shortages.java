package io.ccl.stress.rank;

import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Uses up this process's heap or file descriptors for a while. */
final class Shortages {
  private static final long STEP_NANOS = 1_000_000;

  @SuppressWarnings("ArrayRecordComponent") // They are never compared.
  private record Ballast(byte[] bytes, @Nullable Ballast next) {}

  private static volatile @Nullable Ballast ballast;

  private Shortages() {}

  static void fillHeap(long nanos) {
    // Linking a call takes heap, so the sleep is called once beforehand.
    sleep(1);
    for (int length = 1 << 20; length > 0; length /= 32) {
      try {
        while (true) {
          ballast = new Ballast(new byte[length], ballast);
        }
      } catch (OutOfMemoryError full) {
        // Smaller arrays fill the rest.
      }
    }
    sleep(nanos);
    ballast = null;
  }

  /** Returns once {@link #fillHeap} has freed the heap. It allocates nothing. */
  static void awaitFreeHeap() {
    while (ballast != null) {
      LockSupport.parkNanos(STEP_NANOS);
    }
  }

  /** Opens files up to the limit, and also takes any descriptor that is freed meanwhile. */
  static void takeDescriptors(long nanos) throws IOException {
    List<FileInputStream> files = new ArrayList<>();
    long start = System.nanoTime();
    while (System.nanoTime() - start < nanos) {
      try {
        files.add(new FileInputStream("/dev/null"));
      } catch (IOException none) {
        LockSupport.parkNanos(STEP_NANOS);
      }
    }
    for (FileInputStream file : files) {
      file.close();
    }
  }

  private static void sleep(long nanos) {
    long start = System.nanoTime();
    do {
      LockSupport.parkNanos(STEP_NANOS);
    } while (System.nanoTime() - start < nanos);
  }
}
