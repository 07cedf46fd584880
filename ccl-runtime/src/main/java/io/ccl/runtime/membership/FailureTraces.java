package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.runtime.net.Warnings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes the trace of each failure on a thread of its own. A failure is recorded under the job's
 * monitor, where a slow disk would stop the heartbeats of all communicators.
 */
final class FailureTraces {
  /** How long after a failure its exception may be held back for its trace. */
  private static final Duration AWAIT_DISK = Duration.ofSeconds(5);

  private record Writer(Thread thread, long startedAt) {}

  private final RankJob job;
  private final List<Writer> writers = new ArrayList<>();

  FailureTraces(RankJob job) {
    this.job = job;
  }

  /** Starts a trace if {@code trace.dir} is set. The caller has the monitor. It never throws. */
  void writeInBackground(MembershipView view, CclException failure) {
    if (job.policy.traces().isEmpty()) {
      return;
    }
    try {
      Path directory = job.policy.traces().get();
      Thread thread =
          Thread.ofPlatform()
              .name("ccl-trace-" + job.rank)
              .daemon()
              .start(() -> write(view, failure, directory));
      writers.removeIf(writer -> !writer.thread.isAlive());
      writers.add(new Writer(thread, System.nanoTime()));
    } catch (VirtualMachineError noThread) {
      // The failure matters more than its trace.
    }
  }

  /** Waits for the traces, because the process may exit as soon as it sees a failure. */
  void await() {
    if (job.policy.traces().isEmpty()) {
      return;
    }
    List<Writer> started;
    job.enter();
    try {
      started = List.copyOf(writers);
    } finally {
      job.exit();
    }
    // An interrupt is one of the failures that get a trace.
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

  private static void write(MembershipView view, CclException failure, Path directory) {
    try {
      TraceWriter.write(view, failure, directory);
    } catch (CclException e) {
      Warnings.warn(e.getMessage() + "; check CCL_TRACE_DIR");
    }
  }
}
