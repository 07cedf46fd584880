package io.ccl.runtime.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.CclException;
import java.io.IOException;
import java.io.InputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * The builds of ccl's modules that a process runs. Maven stores each module's version and a hash of
 * its sources in its jar, so any change to a schedule or a protocol makes another build, and ranks
 * of different builds are refused when they join.
 *
 * @param text such as {@code api=1.1.0+5d1c0e7a9b3f runtime=1.1.0+0c9e41d27f8a}; empty for release
 *     1.0.0, which sends none
 */
record BuildId(String text) {
  private static final List<String> MODULES =
      List.of(
          "api",
          "algorithms",
          "runtime",
          "backend-cpu",
          "backend-tcp",
          "backend-aeron",
          "backend-ucx",
          "backend-nccl");
  private static final int HASH_DIGITS = 12;

  static BuildId ofThisProcess() {
    // Never empty, even if the jars lack the files, because empty text means release 1.0.0.
    StringJoiner text = new StringJoiner(" ").setEmptyValue("unknown");
    for (String module : MODULES) {
      String name = "META-INF/ccl/ccl-" + module + ".build";
      try (InputStream in = BuildId.class.getClassLoader().getResourceAsStream(name)) {
        if (in != null) {
          String id = new String(in.readAllBytes(), UTF_8).strip();
          int end = Math.min(id.length(), id.lastIndexOf('+') + 1 + HASH_DIGITS);
          text.add(module + "=" + id.substring(0, end));
        }
      } catch (IOException e) {
        throw new CclException("cannot read " + name + " from ccl's jars: " + e, e);
      }
    }
    return new BuildId(text.toString());
  }

  /**
   * Returns why two processes cannot be in one job, if they cannot. Only modules that both have are
   * compared: a job that needs a module that one of them lacks fails for that reason.
   */
  Optional<String> conflict(String name, BuildId other, String otherName) {
    Map<String, String> own = modules();
    Map<String, String> theirs = other.modules();
    for (String module : MODULES) {
      String one = own.get(module);
      String another = theirs.get(module);
      if (one != null && another != null && !one.equals(another)) {
        return Optional.of(
            (name + " runs ccl-" + module + " " + one + " but " + otherName + " runs " + another)
                + "; give all ranks the jars of one build of ccl");
      }
    }
    return Optional.empty();
  }

  private Map<String, String> modules() {
    Map<String, String> modules = new LinkedHashMap<>();
    if (text.isEmpty()) {
      modules.put("runtime", "1.0.0");
      return modules;
    }
    modules.put("runtime", "of an unknown build");
    for (String entry : text.split(" ", -1)) {
      int equals = entry.indexOf('=');
      if (equals > 0) {
        modules.put(entry.substring(0, equals), entry.substring(equals + 1));
      }
    }
    return modules;
  }
}
