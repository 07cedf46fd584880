package io.ccl.cli;

import static io.ccl.cli.Cli.assertHas;
import static io.ccl.cli.Cli.eventually;
import static io.ccl.cli.RunTest.run;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.cli.Cli.Outcome;
import io.ccl.cli.Cli.Running;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Output that is redirected or piped. */
class JobOutputTest {
  @TempDir Path home;

  @Test
  @EnabledOnOs(OS.LINUX)
  void aFullDiskIsReportedAndFailsTheCommand() throws Exception {
    Cli cli = new Cli(home).with("LC_ALL", "C").inShell("\"$@\" >/dev/full");
    Outcome outcome = cli.run(run("-np 2", "echo")).expect(1);
    assertHas(outcome.err(), "ccl: cannot write standard output (No space left on device)");
    assertEquals(1, outcome.err().lines().filter(line -> line.startsWith("ccl: ")).count());
    assertHas(cli.run("--version").expect(1).err(), "ccl: cannot write standard output");
    cli.inShell("\"$@\" 2>/dev/full").run(run("-np 1", "echo")).expect(1);
  }

  @Test
  void aReaderThatStopsIsReportedButIsNoFailure() throws Exception {
    Outcome outcome = new Cli(home).inShell("\"$@\" | true").run(run("-np 1", "echo")).expect(0);
    assertHas(outcome.err(), "ccl: cannot write standard output");
  }

  @Test
  void aPromptPassesThroughAPipe() throws Exception {
    try (Running job = new Cli(home).inShell("\"$@\" | cat").start(run("-np 1", "prompt"))) {
      try (OutputStream input = job.process().getOutputStream()) {
        eventually("it asks", () -> Files.readString(job.out()).equals("[0] name? "));
        input.write('x');
      }
      assertEquals("[0] name? got x\n", job.await().expect(0).out());
    }
  }

  @Test
  void longLinesStayWholeEvenWithBothStreamsInOnePipe() throws Exception {
    String out =
        new Cli(home).inShell("\"$@\" 2>&1 | cat").run(run("-np 3", "long-lines")).expect(0).out();
    assertEquals(
        Map.of("[0] ", 20L, "[1] ", 20L, "[2] ", 20L),
        out.lines().collect(groupingBy(JobOutputTest::prefixIfWhole, counting())));
  }

  private static String prefixIfWhole(String line) {
    return line.length() > 4 && line.substring(4).equals(line.substring(1, 2).repeat(200_000))
        ? line.substring(0, 4)
        : "cut";
  }
}
