package io.ccl.testkit;

import io.ccl.testkit.harness.Profile;
import io.ccl.testkit.harness.Rule;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.opentest4j.TestAbortedException;

/** The outcome of each rule. Build tools count skipped tests, but seldom say which or why. */
final class Summary {
  private static final System.Logger LOG = System.getLogger(BackendConformance.class.getName());

  private final String heading;
  private final Map<String, List<String>> notPassed = new LinkedHashMap<>();
  private int passed;

  Summary(String backend, Profile profile, List<Rule> selected) {
    this.heading = "%s, %s profile, seed %d".formatted(backend, profile.name(), profile.seed());
    Rules.ALL.stream()
        .filter(rule -> !selected.contains(rule))
        .map(
            rule ->
                selected.stream().anyMatch(other -> other.part().equals(rule.part()))
                    ? rule.id()
                    : rule.part())
        .distinct()
        .forEach(name -> addOutcome("not selected", name));
  }

  void record(Rule rule, Runnable test) {
    long start = System.nanoTime();
    try {
      test.run();
      passed++;
    } catch (TestAbortedException skip) {
      addOutcome("skipped, as " + skip.getMessage(), rule.id());
      throw skip;
    } catch (AssertionError failure) {
      addOutcome("FAILED", rule.id());
      throw failure;
    } finally {
      LOG.log(Level.DEBUG, "{0} took {1}", rule.id(), Duration.ofNanos(System.nanoTime() - start));
    }
  }

  void log() {
    StringBuilder text = new StringBuilder(heading + ": " + passed + " rules passed");
    notPassed.forEach(
        (outcome, names) ->
            text.append("\n  ").append(outcome).append(": ").append(String.join(" ", names)));
    LOG.log(Level.INFO, text.toString());
  }

  private void addOutcome(String outcome, String name) {
    notPassed.computeIfAbsent(outcome, _ -> new ArrayList<>()).add(name);
  }
}
