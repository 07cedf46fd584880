package io.ccl.algorithms;

import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.spi.Collective;
import java.util.Locale;
import java.util.StringJoiner;

/**
 * Parses the names of algorithms and collectives, ignoring case, spaces, hyphens and underscores.
 */
final class AlgorithmNames {
  private static final int MAX_QUOTE_LENGTH = 60;

  private AlgorithmNames() {}

  static Algorithm algorithm(String name) {
    StringJoiner known = new StringJoiner(", ");
    for (Algorithm algorithm : Algorithm.values()) {
      if (algorithm != Algorithm.LOCAL) {
        if (normalize(algorithm.name()).equals(normalize(name))) {
          return algorithm;
        }
        known.add(algorithm.label());
      }
    }
    throw new IllegalArgumentException("no algorithm is called " + quote(name) + "; use " + known);
  }

  static Collective collective(String name) {
    StringJoiner known = new StringJoiner(", ");
    for (Collective collective : Collective.values()) {
      if (normalize(collective.name()).equals(normalize(name))) {
        return collective;
      }
      known.add(collective.name().toLowerCase(Locale.ROOT));
    }
    throw new IllegalArgumentException("no collective is called " + quote(name) + "; use " + known);
  }

  /** Returns a user's text made short and printable, for an error. */
  static String quote(String text) {
    String shown =
        text.length() > MAX_QUOTE_LENGTH ? text.substring(0, MAX_QUOTE_LENGTH) + "..." : text;
    return '"' + shown.replaceAll("[^ -~]", "?") + '"';
  }

  private static String normalize(String name) {
    return name.toLowerCase(Locale.ROOT).replace("_", "").replace("-", "").replace(" ", "").strip();
  }
}
