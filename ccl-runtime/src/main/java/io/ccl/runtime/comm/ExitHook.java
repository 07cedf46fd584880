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

  /** A rank that stays in {@code reconfigure} for this long has no step to finish, and leaves. */
  private static final long RECONFIGURE_NANOS = 2_000_000_000;

  private final CountDownLatch sessionEnded = new CountDownLatch(1);
  private @Nullable Thread thread;

  /** Whether the program has called {@code pendingChanges}, and so will see a wish to leave. */
  volatile boolean programPolls;

  volatile boolean leaveRequested;

  /** Whether the program is in {@code reconfigure}, which may wait for newcomers for long. */
  volatile boolean isReconfiguring;

  /** Makes the JVM run {@code closeAll} as it exits, after {@code leaves} if that is on purpose. */
  synchronized void install(
      Settings settings, Duration leaveTimeout, Runnable leaves, Runnable closeAll) {
    thread =
        Thread.ofPlatform()
            .name(settings.threadName("ccl-exit"))
            .unstarted(
                () -> {
                  awaitPlannedLeave(leaveTimeout, leaves);
                  closeAll.run();
                });
    try {
      Runtime.getRuntime().addShutdownHook(thread);
    } catch (IllegalStateException alreadyExiting) {
      thread = null;
    }
  }

  private void awaitPlannedLeave(Duration limit, Runnable leaves) {
    if (programPolls
        && Thread.getAllStackTraces().keySet().stream()
            .anyMatch(it -> it.getName().equals(SIGNAL_THREAD))) {
      leaveRequested = true;
      try {
        long start = System.nanoTime();
        for (long left = limit.toNanos();
            left > 0;
            left = limit.toNanos() - (System.nanoTime() - start)) {
          boolean wasReconfiguring = isReconfiguring;
          if (sessionEnded.await(Math.min(left, RECONFIGURE_NANOS), TimeUnit.NANOSECONDS)) {
            return;
          }
          if (wasReconfiguring && isReconfiguring) {
            leaves.run();
            return;
          }
        }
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
