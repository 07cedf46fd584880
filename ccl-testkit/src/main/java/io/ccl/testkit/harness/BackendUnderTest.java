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
 * @param options name the backend or hold it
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
  /** What ranks are. */
  public enum Placement {
    THREADS,
    JOINED,
    PROCESSES
  }

  /** What a backend may declare. */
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

  /** Returns how long a wait inside a step may last, so that it fails first and can say why. */
  public Duration waitLimit() {
    return deadline.dividedBy(2);
  }
}
