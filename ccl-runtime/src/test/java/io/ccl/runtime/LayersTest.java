package io.ccl.runtime;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Each package of the runtime may use only those below it, as docs/architecture.md lists them. */
class LayersTest {
  private static final List<String> TOP_TO_BOTTOM =
      List.of(
          "comm",
          "composite",
          "collective",
          "p2p",
          "progress",
          "membership",
          "bootstrap",
          "net",
          "trace",
          "memory");

  /** A line of jdeps' output, with the source's package and the target's. */
  private static final Pattern DEPENDENCY =
      Pattern.compile(
          "(?m)^\\s+io\\.ccl\\.runtime\\.(\\w+)\\S*\\s+->\\s+io\\.ccl\\.runtime\\.(\\w+)\\S*");

  @Test
  void noPackageUsesOneAboveIt() {
    StringWriter output = new StringWriter();
    PrintWriter writer = new PrintWriter(output);
    int status =
        ToolProvider.findFirst("jdeps")
            .orElseThrow()
            .run(writer, writer, "-verbose:class", "-filter:none", "target/classes/io");
    assertEquals(0, status, output::toString);
    List<MatchResult> dependencies = DEPENDENCY.matcher(output.toString()).results().toList();

    assertEquals(
        Set.copyOf(TOP_TO_BOTTOM),
        dependencies.stream().map(each -> each.group(1)).collect(Collectors.toSet()),
        "every package needs a place in the layers");
    for (MatchResult each : dependencies) {
      assertTrue(
          TOP_TO_BOTTOM.indexOf(each.group(1)) <= TOP_TO_BOTTOM.indexOf(each.group(2)),
          each.group().strip());
    }
  }
}
