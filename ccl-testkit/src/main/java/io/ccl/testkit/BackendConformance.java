package io.ccl.testkit;

import io.ccl.testkit.harness.Profile;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.opentest4j.TestAbortedException;

/**
 * Tests a backend against the numbered rules of ccl's specification, one test for each.
 *
 * {@snippet :
 * class MyBackendTest extends BackendConformance {
 *   @Override
 *   protected Fixture fixture() {
 *     return Fixture.of("my-backend").joined();
 *   }
 * }
 * }
 *
 * <p>A failure reports the rule, the smallest failing case found, and the system properties that
 * reproduce it: {@code testkit.rules} (rules, and parts, which are all rules with one letter, such
 * as {@code T,F3}), {@code testkit.seed} and {@code testkit.profile} ({@code quick}, the default,
 * or {@code thorough}). After the last rule the kit logs a summary, which lists every rule that was
 * skipped. Later releases may add rules.
 */
@Isolated("it counts the threads, descriptors and mappings of the whole JVM")
public abstract class BackendConformance {
  /** Creates the suite. JUnit instantiates the subclass. */
  protected BackendConformance() {}

  /** Returns the backend to test and how to run it. The kit calls this once. */
  protected abstract Fixture fixture();

  /**
   * Returns one test for each selected rule. They must run one at a time and in order. Closing the
   * stream closes any ranks that are still open, and logs the summary.
   */
  @TestFactory
  @Execution(ExecutionMode.SAME_THREAD)
  public final Stream<DynamicTest> rules() {
    Profile profile = Profile.fromSystemProperties();
    List<String> requested = Rules.requireKnown(profile.selection());
    Fixture fixture = fixture();
    List<Rule> rules =
        Rules.ALL.stream()
            .filter(
                rule -> fixture.selects(rule) && (requested.isEmpty() || rule.isAmong(requested)))
            .toList();
    RuleRunner runner = new RuleRunner(fixture.underTest(profile), profile);
    Summary summary = new Summary(runner.underTest().name(), profile, rules);
    return rules.stream()
        .map(
            rule ->
                DynamicTest.dynamicTest(
                    rule.toString(),
                    () -> summary.record(rule, () -> run(runner, fixture, rule, rules))))
        .onClose(runner::close)
        .onClose(summary::log);
  }

  private static void run(RuleRunner runner, Fixture fixture, Rule rule, List<Rule> rules) {
    Rule checked =
        fixture
            .whySkipped(rule)
            .map(
                reason ->
                    new Rule(
                        rule.id(),
                        rule.title(),
                        _ -> {
                          throw new TestAbortedException(reason);
                        }))
            .orElse(rule);
    int next = rules.indexOf(rule) + 1;
    runner.run(checked, next == rules.size() || !rules.get(next).part().equals(rule.part()));
  }
}
