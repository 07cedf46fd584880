package io.ccl.internal;

import io.ccl.CclOptions;
import java.time.Duration;
import java.util.function.Consumer;

/** The service that {@code Ccl} delegates to. */
public interface CclRuntime {
  /** The largest world. */
  int MAX_RANKS = 16_384;

  Engine join(CclOptions options);

  /** Asks the job at the options' rendezvous. Each of its ranks has this long to answer. */
  JobStatus status(CclOptions options, Duration limit);

  void run(int ranks, CclOptions options, Consumer<Engine> body);
}
