package io.ccl.testkit;

import io.ccl.CclOptions;
import io.ccl.spi.Backend;
import io.ccl.testkit.harness.BackendUnderTest;
import io.ccl.testkit.harness.BackendUnderTest.Ability;
import io.ccl.testkit.harness.BackendUnderTest.Placement;
import io.ccl.testkit.harness.Profile;
import io.ccl.testkit.harness.Rule;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A backend for {@link BackendConformance} to test, with how to run it and what it can do. It is
 * immutable: each method returns a changed copy.
 */
public final class Fixture {
  private static final int MAX_RANKS = 64;

  private final Set<Ability> abilities = EnumSet.noneOf(Ability.class);
  private final Map<String, String> skipped = new HashMap<>();
  private CclOptions options;
  private Placement placement = Placement.THREADS;
  private List<String> jvmFlags = List.of();
  private List<Integer> sizes = List.of();
  private List<String> selection = List.of();
  private Duration deadline = Duration.ofMinutes(1);

  private Fixture(CclOptions options) {
    this.options = options;
  }

  /**
   * Tests the backend that {@link java.util.ServiceLoader} finds under a name, so that its
   * registration is tested too.
   */
  public static Fixture of(String name) {
    return new Fixture(CclOptions.builder().backend(name).build());
  }

  /** Tests a backend instance, which need not be registered. */
  public static Fixture of(Backend backend) {
    return new Fixture(CclOptions.builder().backend(backend).build());
  }

  /** Gives every rank a setting, as {@link CclOptions.Builder#setting} does. */
  public Fixture setting(String name, String value) {
    return with(copy -> copy.options = options.toBuilder().setting(name, value).build());
  }

  /**
   * Sets the world sizes. By default they are 1, 2, 3 and 5, and in the thorough profile 1 to 9. No
   * rule uses more ranks than the largest, and a rule that needs more is skipped.
   */
  public Fixture ranks(int... worldSizes) {
    List<Integer> sorted = IntStream.of(worldSizes).distinct().sorted().boxed().toList();
    if (sorted.isEmpty() || sorted.getFirst() < 1 || sorted.getLast() > MAX_RANKS) {
      throw new IllegalArgumentException(
          "the world sizes are " + sorted + ", but take one or more from 1 to " + MAX_RANKS);
    }
    return with(copy -> copy.sizes = sorted);
  }

  /**
   * Makes each rank call {@link io.ccl.Ccl#join} on a thread of its own, so that ranks rendezvous
   * and communicate as separate processes would. By default the ranks are the threads of one {@link
   * io.ccl.Ccl#run}.
   */
  public Fixture joined() {
    return with(copy -> copy.placement = Placement.JOINED);
  }

  /**
   * Runs each rank in a JVM of its own for the rules that check one generated collective call at a
   * time. Those JVMs get these flags, and their class path is this JVM's module path and class
   * path. Other rules run as in {@link #joined}.
   *
   * @throws IllegalStateException unless the backend was given by name
   */
  public Fixture processes(String... flags) {
    if (options.backendInstance().isPresent()) {
      throw new IllegalStateException(
          "another process can find a backend only by name: use Fixture.of(name)");
    }
    return with(
        copy -> {
          copy.placement = Placement.PROCESSES;
          copy.jvmFlags = List.of(flags);
        });
  }

  /**
   * Runs only these parts, such as {@code T}, and rules, such as {@code F3}. The summary names what
   * was left out.
   *
   * @throws IllegalArgumentException if there is no such part or rule
   */
  public Fixture only(String... partsOrRules) {
    return with(copy -> copy.selection = Rules.requireKnown(List.of(partsOrRules)));
  }

  /**
   * Reports a part or rule as skipped, with the reason.
   *
   * @throws IllegalArgumentException if there is no such part or rule, or the reason is blank
   */
  public Fixture skip(String partOrRule, String reason) {
    Rules.requireKnown(List.of(partOrRule));
    if (reason.isBlank()) {
      throw new IllegalArgumentException("skipping " + partOrRule + " takes a reason");
    }
    return with(copy -> copy.skipped.put(partOrRule, reason));
  }

  /**
   * Sets how long one step of a rule, such as one generated test case, may take: a minute by
   * default. The ranks' {@code timeout} setting defaults to half of this.
   */
  public Fixture deadline(Duration limit) {
    if (!limit.isPositive()) {
      throw new IllegalArgumentException("the deadline is " + limit + ", but must be positive");
    }
    return with(copy -> copy.deadline = limit);
  }

  /** Declares that {@link io.ccl.spi.RankTransport#evidence} reports a peer that has closed. */
  public Fixture withLinkEvidence() {
    return with(copy -> copy.abilities.add(Ability.LINK_EVIDENCE));
  }

  /**
   * Declares that the backend can connect ranks on different hosts. The kit simulates several hosts
   * by giving ranks different {@code host.id} settings.
   */
  public Fixture withManyHosts() {
    return with(copy -> copy.abilities.add(Ability.MANY_HOSTS));
  }

  /** Declares that the backend has {@link io.ccl.spi.NativeCollectives}. */
  public Fixture withNativeCollectives() {
    return with(copy -> copy.abilities.add(Ability.NATIVE_COLLECTIVES));
  }

  /**
   * Declares native collectives whose floating-point arithmetic differs from Java's. The kit allows
   * rounding errors in their results, and does not check elements that involve a NaN or an
   * infinity. Calls that do not run natively, and all calls in reproducible mode, are still
   * compared bit for bit.
   */
  public Fixture withInexactNativeArithmetic() {
    return withNativeCollectives()
        .with(copy -> copy.abilities.add(Ability.INEXACT_NATIVE_ARITHMETIC));
  }

  BackendUnderTest underTest(Profile profile) {
    List<Integer> usual =
        profile.thorough() ? IntStream.rangeClosed(1, 9).boxed().toList() : List.of(1, 2, 3, 5);
    return new BackendUnderTest(
        options,
        placement,
        jvmFlags,
        sizes.isEmpty() ? usual : sizes,
        Set.copyOf(abilities),
        deadline);
  }

  boolean selects(Rule rule) {
    return selection.isEmpty() || rule.isAmong(selection);
  }

  Optional<String> whySkipped(Rule rule) {
    return Optional.ofNullable(skipped.getOrDefault(rule.id(), skipped.get(rule.part())));
  }

  private Fixture with(Consumer<Fixture> change) {
    Fixture copy = new Fixture(options);
    copy.abilities.addAll(abilities);
    copy.skipped.putAll(skipped);
    copy.placement = placement;
    copy.jvmFlags = jvmFlags;
    copy.sizes = sizes;
    copy.selection = selection;
    copy.deadline = deadline;
    change.accept(copy);
    return copy;
  }
}
