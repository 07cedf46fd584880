package io.ccl.testkit;

import io.ccl.spi.Backend;
import io.ccl.testkit.harness.Providers;
import io.ccl.testkit.wrappers.Wrappers;
import java.time.Duration;
import java.util.Objects;

/**
 * Wrappers that fragment, delay or fail any backend's transport, to test how a program copes. Pass
 * the result to {@link io.ccl.CclOptions.Builder#backend(Backend)}. A wrapper keeps the backend's
 * name, may wrap another, and leaves devices and native collectives unchanged.
 */
public final class TestBackends {
  private TestBackends() {}

  /**
   * Returns the backend that is registered under a name.
   *
   * @throws IllegalArgumentException unless there is exactly one
   */
  public static Backend named(String name) {
    return Providers.named(name);
  }

  /**
   * Returns a backend whose transport sends at most 8 bytes at a time, which is one element of the
   * widest type.
   */
  public static Backend trickling(Backend backend) {
    return Wrappers.trickling(Objects.requireNonNull(backend, "backend"));
  }

  /**
   * Returns a backend whose transport pauses after about half of its transfers, for a random time
   * of up to {@code longest}.
   */
  public static Backend delaying(Backend backend, Duration longest, long seed) {
    if (!longest.isPositive()) {
      throw new IllegalArgumentException(
          "the longest delay is " + longest + ", but must be positive");
    }
    return Wrappers.delaying(Objects.requireNonNull(backend, "backend"), longest.toNanos(), seed);
  }

  /**
   * Returns a backend whose sends throw a {@link io.ccl.CclException} on one rank of the job, once
   * that rank has sent {@code afterBytes} bytes in total on all its communicators.
   */
  public static Backend failing(Backend backend, int rank, long afterBytes) {
    if (rank < 0 || afterBytes < 0) {
      throw new IllegalArgumentException(
          "rank is " + rank + " and afterBytes " + afterBytes + ", but neither may be negative");
    }
    return Wrappers.failing(Objects.requireNonNull(backend, "backend"), rank, afterBytes);
  }
}
