package io.ccl.runtime.net;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Distinguishes a brief lack of file descriptors, which is waited out, from a lasting one. */
final class DescriptorShortage {
  private static final long LASTING = SECONDS.toNanos(3);

  /** Whoever needs a socket tries again far sooner, so a longer gap means that one succeeded. */
  private static final long OVER_AFTER = SECONDS.toNanos(1);

  private @Nullable IOException latest;
  private long beganAt;
  private long latestAt;

  /** Records that the system refused to open or to accept a socket. */
  void record(IOException refusal) {
    long now = System.nanoTime();
    if (latest == null || now - latestAt > OVER_AFTER) {
      beganAt = now;
    }
    latest = refusal;
    latestAt = now;
  }

  /** Returns text to follow the rank's name, if refusals have gone on for too long. */
  Optional<String> lasting() {
    if (latest == null
        || latestAt - beganAt < LASTING
        || System.nanoTime() - latestAt > OVER_AFTER) {
      return Optional.empty();
    }
    return Optional.of(
        ("could not open a socket for " + Warnings.words(latestAt - beganAt))
            + (" (" + latest.getMessage() + "): raise its limit on file descriptors (ulimit -n)"));
  }
}
