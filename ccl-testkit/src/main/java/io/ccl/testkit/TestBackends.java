package io.ccl.testkit;

import io.ccl.spi.Backend;
import io.ccl.testkit.harness.Providers;
import io.ccl.testkit.wrappers.Wrappers;
import java.time.Duration;
import java.util.Objects;

/**
 * Wrappers that make any backend's transport awkward, for {@link
 * io.ccl.CclOptions.Builder#backend(Backend)}. They keep the backend's name, may be nested, and
 * leave its devices and native collectives as they are.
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

  /** Returns one that takes 8 bytes at a time: one element of the widest type. */
  public static Backend trickling(Backend backend) {
    return Wrappers.trickling(Objects.requireNonNull(backend, "backend"));
  }

  /** Returns one that, after about every other transfer, moves nothing for a random time. */
  public static Backend delaying(Backend backend, Duration longest, long seed) {
    if (!longest.isPositive()) {
      throw new IllegalArgumentException(
          "the longest delay is " + longest + ", but must be positive");
    }
    return Wrappers.delaying(Objects.requireNonNull(backend, "backend"), longest.toNanos(), seed);
  }

  /**
   * Returns one whose sends throw a {@link io.ccl.CclException} on one rank of the job, once that
   * rank has sent so many bytes through it, over all of its communicators.
   */
  public static Backend failing(Backend backend, int rank, long afterBytes) {
    if (rank < 0 || afterBytes < 0) {
      throw new IllegalArgumentException(
          "rank is " + rank + " and afterBytes " + afterBytes + ", but neither may be negative");
    }
    return Wrappers.failing(Objects.requireNonNull(backend, "backend"), rank, afterBytes);
  }
}
