package io.ccl.cli.support;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Finds a value by a name that may differ in letter case, hyphens and underscores. */
public final class Choices {
  private Choices() {}

  /**
   * Returns the value whose {@code toString}, or one of whose aliases, is this name.
   *
   * @throws UsageException that lists the names, if there is none
   */
  public static <V> V named(String kind, String name, List<V> values, Map<String, V> aliases) {
    String wanted = fold(name);
    for (V value : values) {
      if (fold(String.valueOf(value)).equals(wanted)) {
        return value;
      }
    }
    V alias = aliases.get(wanted);
    if (alias != null) {
      return alias;
    }
    String known = values.stream().map(Choices::label).collect(Collectors.joining(", "));
    throw new UsageException("there is no " + kind + " \"" + name + "\"; choose from " + known);
  }

  /** Returns a value's name as the command line spells it. */
  public static String label(Object value) {
    return value.toString().toLowerCase(Locale.ROOT);
  }

  private static String fold(String name) {
    return name.strip().toLowerCase(Locale.ROOT).replace("-", "").replace("_", "");
  }
}
