package io.ccl.internal;

import io.ccl.CclOptions;
import java.util.function.Consumer;

/** The service that {@code Ccl} delegates to. */
public interface CclRuntime {
  /** The largest world. */
  int MAX_RANKS = 16_384;

  Engine join(CclOptions options);

  void run(int ranks, CclOptions options, Consumer<Engine> body);
}
