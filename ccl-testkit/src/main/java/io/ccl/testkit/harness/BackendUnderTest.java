package io.ccl.testkit.harness;

import io.ccl.CclOptions;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * The backend under test, and how to run it.
 *
 * @param options contain the backend's name or its instance
 * @param sizes the world sizes, ascending
 * @param deadline the longest that one step of a rule may take
 */
public record BackendUnderTest(
    CclOptions options,
    Placement placement,
    List<String> jvmFlags,
    List<Integer> sizes,
    Set<Ability> abilities,
    Duration deadline) {
  /** How ranks are run: as the threads of one run, as threads that join, or as processes. */
  public enum Placement {
    THREADS,
    JOINED,
    PROCESSES
  }

  /** The optional features that a fixture can declare. */
  public enum Ability {
    LINK_EVIDENCE("withLinkEvidence"),
    MANY_HOSTS("withManyHosts"),
    NATIVE_COLLECTIVES("withNativeCollectives"),
    INEXACT_NATIVE_ARITHMETIC("withInexactNativeArithmetic");

    final String method;

    Ability(String method) {
      this.method = method;
    }
  }

  public String name() {
    return options.settings().getOrDefault("backend", "");
  }

  public Backend backend() {
    return options.backendInstance().orElseGet(() -> Providers.named(name()));
  }

  public Settings settings() {
    return Settings.of(options);
  }

  BackendUnderTest withDeadlineOfAtMost(Duration limit) {
    Duration shorter = limit.compareTo(deadline) < 0 ? limit : deadline;
    return new BackendUnderTest(options, placement, jvmFlags, sizes, abilities, shorter);
  }

  /**
   * Returns how long a wait inside a step may last. It is shorter than the step's deadline, so that
   * the wait fails first, with its more specific message.
   */
  public Duration waitLimit() {
    return deadline.dividedBy(2);
  }
}
