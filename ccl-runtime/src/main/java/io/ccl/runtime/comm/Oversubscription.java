package io.ccl.runtime.comm;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Whether a host has more ranks than cores. */
final class Oversubscription {
  private Oversubscription() {}

  static boolean areFewerThan(int ranks) {
    int cores = Runtime.getRuntime().availableProcessors();
    // A process that is bound to one core was most likely given its own by a launcher. One that
    // counts one core but may run on several is under a quota, which the ranks share.
    return ranks > cores && (cores > 1 || mayRunOnSeveral());
  }

  private static boolean mayRunOnSeveral() {
    try {
      return Files.readAllLines(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1).stream()
          .anyMatch(line -> line.matches("Cpus_allowed_list:.*[-,].*"));
    } catch (IOException notLinux) {
      return false;
    }
  }
}
