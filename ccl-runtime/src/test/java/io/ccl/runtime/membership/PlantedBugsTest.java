package io.ccl.runtime.membership;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Shows that the simulation finds bugs. Each test changes one expression in a copy of a source
 * file, compiles it, and runs the simulation in a class loader that prefers the changed class.
 */
class PlantedBugsTest {
  private static final long MOST_SEEDS = 2000;

  enum Bug {
    HALF_IS_A_QUORUM(
        "membership/ShrinkProtocol",
        "votes(present) <= votes(unheard)",
        "votes(present) < votes(unheard)",
        "two (worlds|decisions)"),
    SILENCE_COUNTS_AS_DEATH(
        "membership/ShrinkProtocol",
        "loss != null && loss.isCertain()",
        "loss != null",
        "two (worlds|decisions)"),
    A_NEW_LEADER_IGNORES_AN_EARLIER_DECISION(
        "membership/ShrinkProtocol",
        "inherited.isNone() ? ownProposal(present) : inherited",
        "ownProposal(present)",
        "two decisions|no recovery"),
    A_NEWCOMER_VOTES_AT_ONCE(
        "membership/ShrinkProtocol",
        "members.get(0, view.voters).cardinality()",
        "members.cardinality()",
        "two (worlds|decisions)|no recovery"),
    A_PAUSED_RANK_TRUSTS_A_CLOSED_PORT(
        "net/FailureDetector", "peer.doubted || wasOutOfTouch", "false", "two (worlds|decisions)"),
    A_NEW_CONNECTION_RESENDS_NOTHING(
        "net/ReliableStream",
        "unacknowledged.forEach(link::send);",
        "",
        "a needless failure|no recovery|wrong blame"),
    THE_COORDINATOR_RELAYS_NO_FAILURE(
        "membership/MembershipView",
        "broadcast(new Failed(first));",
        "",
        "wrong blame|no recovery"),
    A_STALL_NEVER_TIMES_OUT(
        "membership/Watchdog",
        "stall.nanos() >= view.timeoutNanos",
        "false",
        "a wait does not end");

    private final String file;
    private final String original;
    private final String changed;
    private final String finding;

    Bug(String file, String original, String changed, String finding) {
      this.file = file;
      this.original = original;
      this.changed = changed;
      this.finding = finding;
    }
  }

  @TempDir Path directory;

  @ParameterizedTest
  @EnumSource(Bug.class)
  void theSimulationFinds(Bug bug) throws Exception {
    List<String> classPath = new ArrayList<>();
    classPath.addAll(List.of(directory.toString(), "target/classes", "target/test-classes"));
    String modules = System.getProperty("jdk.module.path", System.getProperty("java.class.path"));
    classPath.addAll(List.of(modules.split(File.pathSeparator)));
    plant(bug, String.join(File.pathSeparator, classPath));

    URL[] urls = new URL[classPath.size()];
    for (int i = 0; i < urls.length; i++) {
      urls[i] = Path.of(classPath.get(i)).toUri().toURL();
    }
    try (URLClassLoader loader = new URLClassLoader(urls, null)) {
      Method runSeeds =
          loader
              .loadClass(MembershipSimulation.class.getName())
              .getMethod("runSeeds", long.class, long.class);
      Throwable found =
          assertThrows(InvocationTargetException.class, () -> runSeeds.invoke(null, 0, MOST_SEEDS))
              .getCause();
      String firstLine = String.valueOf(found.getMessage()).lines().findFirst().orElse("");
      assertTrue(firstLine.matches("seed \\d+: (" + bug.finding + ").*"), found::toString);
    }
  }

  private void plant(Bug bug, String classPath) throws Exception {
    Path file = Path.of("src/main/java/io/ccl/runtime", bug.file + ".java");
    String source = Files.readString(file);
    assertTrue(source.contains(bug.original), () -> "update this test: " + file + " has changed");
    Path copy = directory.resolve(file.getFileName());
    Files.writeString(copy, source.replace(bug.original, bug.changed));

    StringWriter output = new StringWriter();
    PrintWriter writer = new PrintWriter(output);
    String[] arguments = {
      "-proc:none", "-cp", classPath, "-d", directory.toString(), copy.toString()
    };
    int status = ToolProvider.findFirst("javac").orElseThrow().run(writer, writer, arguments);
    assertEquals(0, status, output::toString);
  }
}
