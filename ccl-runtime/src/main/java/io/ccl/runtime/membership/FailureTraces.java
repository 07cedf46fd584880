package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.trace.TraceSource;
import io.ccl.runtime.trace.TraceWriter;
import io.ccl.spi.Settings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Writes the trace of each failure on a thread of its own. A failure is recorded under the control
 * lock, where a slow disk would stop the heartbeats of all communicators.
 */
final class FailureTraces {
  /** How long after a failure its exception may be held back for its trace. */
  private static final Duration AWAIT_DISK = Duration.ofSeconds(5);

  private record Writer(Thread thread, long startedAt) {}

  private final ControlLock lock;
  private final Optional<Path> directory;
  private final Settings settings;
  private final List<Writer> writers = new ArrayList<>();

  FailureTraces(ControlLock lock, Optional<Path> directory, Settings settings) {
    this.settings = settings;
    this.lock = lock;
    this.directory = directory;
  }

  /** Starts a trace if {@code trace.dir} is set. The caller holds the lock. It never throws. */
  void writeInBackground(TraceSource source, CclException failure) {
    if (directory.isEmpty()) {
      return;
    }
    try {

      Thread thread =
          Thread.ofPlatform()
              .name(settings.threadName("ccl-trace-" + source.jobRank()))
              .daemon()
              .start(() -> write(source, failure, directory.get()));
      writers.removeIf(writer -> !writer.thread.isAlive());
      writers.add(new Writer(thread, System.nanoTime()));
    } catch (VirtualMachineError noThread) {
      // The failure matters more than its trace.
    }
  }

  /** Waits for the traces, because the process may exit as soon as it sees a failure. */
  void await() {
    if (directory.isEmpty()) {
      return;
    }
    List<Writer> started = lock.call(() -> List.copyOf(writers));
    // Wait even if interrupted, since the interrupt may be the failure being traced.
    boolean interrupted = Thread.interrupted();
    try {
      for (Writer writer : started) {
        writer.thread.join(AWAIT_DISK.minusNanos(System.nanoTime() - writer.startedAt));
      }
    } catch (InterruptedException e) {
      interrupted = true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void write(TraceSource source, CclException failure, Path directory) {
    try {
      TraceWriter.write(source, failure, directory);
    } catch (CclException e) {
      Warnings.warn(settings.logLine(e.getMessage() + "; check CCL_TRACE_DIR"));
    }
  }
}
