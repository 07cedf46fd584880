package io.ccl.runtime.comm;

import io.ccl.spi.Settings;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A rank's shutdown hook, and its wish to leave the job. On SIGTERM, a program that polls for
 * changes first gets time to leave between two steps.
 */
final class ExitHook {
  /** The JVM runs its shutdown hooks from a thread of this name, and has no API that says why. */
  private static final String SIGNAL_THREAD = "SIGTERM handler";

  private final CountDownLatch sessionEnded = new CountDownLatch(1);
  private @Nullable Thread thread;

  /** Whether the program has called {@code pendingChanges}, and so will see a wish to leave. */
  volatile boolean programPolls;

  volatile boolean leaveRequested;

  /** Makes the JVM run {@code closeAll} as it exits. */
  synchronized void install(Settings settings, Duration leaveTimeout, Runnable closeAll) {
    thread =
        Thread.ofPlatform()
            .name(settings.threadName("ccl-exit"))
            .unstarted(
                () -> {
                  awaitPlannedLeave(leaveTimeout);
                  closeAll.run();
                });
    try {
      Runtime.getRuntime().addShutdownHook(thread);
    } catch (IllegalStateException alreadyExiting) {
      thread = null;
    }
  }

  private void awaitPlannedLeave(Duration limit) {
    if (programPolls
        && Thread.getAllStackTraces().keySet().stream()
            .anyMatch(it -> it.getName().equals(SIGNAL_THREAD))) {
      leaveRequested = true;
      try {
        boolean _ = sessionEnded.await(limit.toNanos(), TimeUnit.NANOSECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Takes the end of the rank's last communicator. */
  synchronized void uninstall() {
    sessionEnded.countDown();
    try {
      if (thread != null) {
        Runtime.getRuntime().removeShutdownHook(thread);
      }
    } catch (IllegalStateException alreadyExiting) {
      // The hook finds nothing to do.
    }
  }
}
