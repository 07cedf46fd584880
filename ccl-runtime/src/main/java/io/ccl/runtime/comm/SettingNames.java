package io.ccl.runtime.comm;

import io.ccl.CclOptions;
import io.ccl.runtime.membership.Jobs;
import io.ccl.spi.Settings;
import java.util.Comparator;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Catches mistyped settings, which would otherwise be ignored. */
final class SettingNames {
  private static final Set<String> CORE =
      Set.of(
          "backend",
          "transport",
          "network",
          "algorithm",
          "tuning.file",
          "links.file",
          "tls",
          "shm.dir",
          "reproducible",
          "exit.hook",
          "leave.timeout");
  private static final int MAX_TYPOS = 2;

  private final Set<String> known = new TreeSet<>(CORE);

  SettingNames(Backends backends) {
    known.addAll(Jobs.settingNames());
    known.addAll(backends.settingNames());
  }

  /**
   * Refuses an unknown name in code. The environment is shared with other programs and with
   * backends that are not on the path, so an unknown name there gets only a warning, and only if it
   * is close to a known one.
   */
  void check(CclOptions options, Map<String, String> properties, Map<String, String> environment) {
    for (String name : options.settings().keySet()) {
      if (!known.contains(name)) {
        throw new IllegalArgumentException(
            "there is no setting " + printable(name) + "; the nearest is " + nearest(name));
      }
    }
    for (String key : properties.keySet()) {
      warnOfNearMiss(key, key.substring("ccl.".length()), true);
    }
    for (String key : environment.keySet()) {
      if (key.startsWith("CCL_")) {
        warnOfNearMiss(
            key, key.substring("CCL_".length()).toLowerCase(Locale.ROOT).replace('_', '.'), false);
      }
    }
  }

  private void warnOfNearMiss(String key, String name, boolean isProperty) {
    if (!known.contains(name) && distance(name, nearest(name)) <= MAX_TYPOS) {
      String meant = isProperty ? "ccl." + nearest(name) : Settings.variable(nearest(name));
      System.getLogger("io.ccl")
          .log(
              System.Logger.Level.WARNING,
              printable(key) + " is no setting and is ignored: did you mean " + meant + "?");
    }
  }

  private String nearest(String name) {
    return known.stream()
        .min(Comparator.comparingInt(candidate -> distance(name, candidate)))
        .orElseThrow();
  }

  private static String printable(String text) {
    return text.replaceAll("\\p{Cntrl}", "?");
  }

  /** Returns the Levenshtein distance. */
  private static int distance(String from, String to) {
    int[] row = new int[to.length() + 1];
    for (int j = 0; j < row.length; j++) {
      row[j] = j;
    }
    for (int i = 1; i <= from.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j < row.length; j++) {
        int replaced = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
