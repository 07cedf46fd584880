package io.ccl.runtime.membership;

import io.ccl.runtime.net.Warnings;
import io.ccl.spi.Settings;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** The timeouts, and the directory for traces. {@code silenceNanos} is the heartbeat timeout. */
record FailurePolicy(
    long timeoutNanos, long silenceNanos, long warningNanos, Optional<Path> traces) {
  /** It stands for no timeout. Sums of a few of these times must not overflow. */
  static final long LONGEST_NANOS = Long.MAX_VALUE / 8;

  /** Reads the settings at once, so that a wrong one is refused before any rank is waited for. */
  static FailurePolicy of(Settings settings) {
    settings.ports();
    settings.jobName();
    Optional<Path> traces;
    try {
      traces = settings.text("trace.dir").map(Path::of);
    } catch (InvalidPathException e) {
      throw settings.invalid("trace.dir", "a directory");
    }
    return new FailurePolicy(
        nanos(settings.timeout()),
        nanos(settings.heartbeatTimeout()),
        Math.min(Warnings.warningNanos(settings), LONGEST_NANOS),
        traces);
  }

  /** Returns how long a shrink waits for a rank that is alive, before leaving it out. */
  long shrinkPatienceNanos() {
    return Math.max(timeoutNanos, Duration.ofSeconds(1).toNanos());
  }

  static long nanos(Duration time) {
    return Math.min(TimeUnit.NANOSECONDS.convert(time), LONGEST_NANOS);
  }
}
