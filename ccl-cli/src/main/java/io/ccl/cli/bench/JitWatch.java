package io.ccl.cli.bench;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Tells whether the JIT is still at work, so that warming up lasts as long as needed. */
final class JitWatch {
  private final @Nullable CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
  private final byte[] status = new byte[64];
  private long millisSeen;

  /** Returns whether the JIT has compiled for over 2 ms since the last call, or is compiling. */
  boolean wasActive() {
    if (compiler == null || !compiler.isCompilationTimeMonitoringSupported()) {
      return false;
    }
    long before = millisSeen;
    millisSeen = compiler.getTotalCompilationTime();
    return millisSeen - before > 2 || isCompiling();
  }

  /** The total above omits a compilation in progress, but Linux shows its thread as running. */
  private boolean isCompiling() {
    File[] threads = new File("/proc/self/task").listFiles();
    for (File thread : threads == null ? new File[0] : threads) {
      try (InputStream in = new FileInputStream(new File(thread, "stat"))) {
        int length = Math.max(0, in.read(status));
        if (new String(status, 0, length, StandardCharsets.ISO_8859_1)
            .contains("C2 CompilerThre) R")) {
          return true;
        }
      } catch (IOException ended) {
        // A thread that has ended is not compiling.
      }
    }
    return false;
  }
}
