package io.ccl.testkit.harness;

import java.util.List;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;

/**
 * How many cases to run, with which seed, and for which rules. The system properties {@code
 * testkit.*} set it.
 *
 * @param selection the parts and rules to run; all if it is empty
 */
public record Profile(boolean thorough, long seed, List<String> selection) {
  public static Profile fromSystemProperties() {
    String name = property("testkit.profile").toLowerCase(Locale.ROOT);
    if (!List.of("", "quick", "thorough").contains(name)) {
      throw new IllegalArgumentException(
          "testkit.profile is \"" + name + "\", but takes quick or thorough");
    }
    boolean thorough = name.equals("thorough");
    String rules = property("testkit.rules").toUpperCase(Locale.ROOT);
    return new Profile(
        thorough, seed(thorough), rules.isEmpty() ? List.of() : List.of(rules.split("\\s*,\\s*")));
  }

  public int pick(int ifQuick, int ifThorough) {
    return thorough ? ifThorough : ifQuick;
  }

  public String name() {
    return thorough ? "thorough" : "quick";
  }

  private static long seed(boolean thorough) {
    String text = property("testkit.seed");
    if (text.isEmpty()) {
      return thorough ? ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE) : 1;
    }
    try {
      return Long.parseLong(text);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(
          "testkit.seed is \"" + text + "\", but takes a whole number", e);
    }
  }

  private static String property(String name) {
    return System.getProperty(name, "").strip();
  }
}
