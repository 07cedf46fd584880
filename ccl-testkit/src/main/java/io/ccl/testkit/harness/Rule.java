package io.ccl.testkit.harness;

import java.util.List;
import java.util.function.Consumer;

/**
 * A numbered rule of the specification, with its test.
 *
 * @param id the letter of its part and a number, such as {@code T3}
 */
public record Rule(String id, String title, Consumer<RuleRunner> test) {
  public String part() {
    return id.substring(0, 1);
  }

  /** Returns whether the list names this rule or its part. */
  public boolean isAmong(List<String> names) {
    return names.contains(id) || names.contains(part());
  }

  @Override
  public String toString() {
    return id + ": " + title;
  }
}
