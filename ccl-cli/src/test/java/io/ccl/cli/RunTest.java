package io.ccl.cli;

import static io.ccl.cli.Cli.assertHas;
import static io.ccl.cli.Cli.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.cli.Cli.Outcome;
import io.ccl.cli.Cli.Running;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RunTest {
  private static final Path CLASSES = Path.of("target/test-classes").toAbsolutePath();

  @TempDir Path home;
  private Cli cli;

  @BeforeEach
  void prepare() throws Exception {
    cli = new Cli(home).watchingSharedMemory();
  }

  @AfterEach
  void nothingIsLeft() throws Exception {
    assertEquals(List.of(), cli.leftovers());
  }

  @Test
  void ranksGetArgumentsFlagsEnvironmentAndInputAsGiven() throws Exception {
    Running job =
        cli.with("Y", "why").start(run("-np 2 -J-Dx=a=b", "echo", "--help", "--", "@f", "$(id) *"));
    try (OutputStream input = job.process().getOutputStream()) {
      input.write("typed".getBytes(UTF_8));
    }
    Outcome outcome = job.await().expect(0);
    String seen = "[echo, --help, --, @f, $(id) *] a=b why ";
    assertEquals(List.of("[0] " + seen + "typed", "[1] " + seen), outcome.sortedLines());
    assertEquals(
        List.of("[0] unfinished", "[1] unfinished"), outcome.err().lines().sorted().toList());
  }

  @Test
  void theFirstFailureGivesTheStatusAndEndsTheOthers() throws Exception {
    assertHas(cli.run(run("-np 3", "fail")).expect(7).err(), "ccl: rank 1 (pid ", "status 7");
  }

  @Test
  void survivorsKeepGoing() throws Exception {
    Outcome outcome = cli.run(run("-np 3 --keep-going", "survive")).expect(0);
    assertEquals(List.of("[1] 3 of 2", "[2] 3 of 2"), outcome.sortedLines());
    assertHas(outcome.err(), "ccl: rank 0 (pid ", "status 9");
  }

  @Test
  void aFailedJobRestartsOnlyAsOftenAsAllowed() throws Exception {
    Outcome outcome = cli.run(run("-np 2 --max-restarts 3", "flaky", "1")).expect(0);
    assertEquals(List.of("[0] 3", "[1] 3"), outcome.sortedLines());
    assertHas(outcome.err(), "restart 1 of 3");
    assertFalse(outcome.err().contains("restart 2"));
    cli.run(run("-np 1 --max-restarts 1 --keep-going", "flaky", "2")).expect(9);
  }

  @Test
  void twoLaunchersMakeOneWorld() throws Exception {
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    String flags =
        "-np 2 --backend tcp --nnodes 2 --rendezvous 127.0.0.1:" + port + " --node-rank ";
    cli.with("CCL_TOKEN", UUID.randomUUID().toString());
    try (Running second = cli.start(run(flags + 1, "sum"))) {
      assertEquals(
          List.of("[0] 15 of 4 on tcp", "[1] 15 of 4 on tcp"),
          cli.run(run(flags + 0, "sum")).expect(0).sortedLines());
      assertEquals(
          List.of("[2] 15 of 4 on tcp", "[3] 15 of 4 on tcp"),
          second.await().expect(0).sortedLines());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"its first file", "its first rank", "its last rank", "a running job"})
  void aKilledLauncherLeavesNoProcessOrFile(String moment) throws Exception {
    String mark = UUID.randomUUID().toString();
    try (Running job = cli.start(run("-np 3", "sleep", mark))) {
      eventually(
          moment,
          () ->
              switch (moment) {
                case "its first file" -> !cli.leftovers().isEmpty();
                case "its first rank" -> job.process().children().count() >= 2;
                case "its last rank" -> job.process().children().count() >= 4;
                default -> Files.readAllLines(job.out()).size() == 3;
              });
      job.process().destroyForcibly().waitFor();
      eventually("no file is left", () -> cli.leftovers().isEmpty());
      eventually("no rank is left", () -> withArgument(mark).isEmpty());
    } finally {
      withArgument(mark).forEach(ProcessHandle::destroyForcibly);
    }
  }

  @Test
  void aTerminatedLauncherLetsRanksShutDown() throws Exception {
    String mark = UUID.randomUUID().toString();
    try (Running job = cli.start(run("-np 2", "sleep", mark))) {
      eventually("both are ready", () -> Files.readAllLines(job.out()).size() == 2);
      job.process().destroy();
      assertHas(job.await().expect(128 + 15).out(), "[0] hook", "[1] hook");
      assertEquals(List.of(), withArgument(mark));
    }
  }

  @Test
  void aSourceFileRunsWithTheFilesBesideIt() throws Exception {
    write("src/a/b/Words.java", "package a.b; class Words { static String hello = \"hello \"; }");
    write(
        "src/a/b/Hello.java",
        """
        package a.b;
        class First {}
        public class Hello {
          public static void main(String[] args) {
            try (var world = io.ccl.Ccl.join()) { System.out.println(Words.hello + world.size()); }
          }
        }
        """);
    assertEquals(
        List.of("hello 2", "hello 2"),
        cli.run("run", "-np", 2, "--no-prefix", "src/a/b/Hello.java").expect(0).sortedLines());
  }

  @Test
  void aCompactSourceFileRunsAndABrokenOneIsReportedOnce() throws Exception {
    write("Tiny.java", "void main() { IO.println(6 * 7); }");
    assertEquals("[0] 42\n", cli.run("run", "Tiny.java").expect(0).out());
    write("Broken.java", "void main() { nowhere(); }");
    String errors = cli.run("run", "-np", 4, "Broken.java").expect(2).err();
    assertEquals(1, errors.lines().filter(line -> line.contains("cannot find symbol")).count());
  }

  @Test
  void aJarRunsOnTheClassPathAndOnTheModulePath() throws Exception {
    Path descriptor = write("app/module-info.java", "module app { requires io.ccl.api; }");
    Path main =
        write(
            "app/app/Main.java",
            """
            package app;
            public class Main {
              public static void main(String[] args) {
                try (var world = io.ccl.Ccl.join()) {
                  System.out.println(Main.class.getModule().getName() + args[0] + world.size());
                }
              }
            }
            """);
    Path classes = home.resolve("classes");
    Path jar = home.resolve("app.jar");
    tool("javac", "-p", Cli.productClassPath(), "-d", classes, descriptor, main);
    tool("jar", "-c", "-f", jar, "-e", "app.Main", "-C", classes, ".");
    assertEquals("[0] null--pin1\n", cli.run("run", "-jar", jar, "--pin").expect(0).out());
    Outcome modular = cli.run("run", "-np", 2, "-p", jar, "-m", "app", "-h").expect(0);
    assertEquals(List.of("[0] app-h2", "[1] app-h2"), modular.sortedLines());
    assertEquals("", modular.err());
    Cli.here("run", "-p", jar, "-m", "app/Main").expectRefusal("no class Main in module app");
    Cli.here("run", "-p", jar, "-m", "ap").expectRefusal("no module ap");
  }

  @Test
  void aWrongSettingGetsOneLine() throws Exception {
    Object[] job = run("-np 4", "sum");
    new Cli(home).with("CCL_TIMEOUT", "soon").run(job).expectRefusal("CCL_TIMEOUT");
    new Cli(home).with("CCL_TIMEOTU", "3").run(job).expectRefusal("did you mean CCL_TIMEOUT?");
    cli.run(run("-np 4 -J-Dccl.algorithm=rign", "sum")).expectRefusal("ring");
    cli.run(run("--nnodes 2 --node-rank 0 --rendezvous 127.0.0.1:1", "sum"))
        .expectRefusal("CCL_TOKEN");
  }

  static Object[] run(String flags, String... args) {
    return Stream.of(
            List.of("run", "-J-XX:TieredStopAtLevel=1"),
            List.of(flags.split(" ", -1)),
            List.of("-cp", CLASSES.toString(), Rank.class.getName()),
            List.of(args))
        .flatMap(List::stream)
        .toArray();
  }

  /** Returns the processes that a test started, known by the random word that it gave them. */
  private static List<ProcessHandle> withArgument(String mark) {
    return ProcessHandle.allProcesses().filter(process -> hasArgument(process, mark)).toList();
  }

  private static boolean hasArgument(ProcessHandle process, String mark) {
    try {
      // ProcessHandle.info() cuts long command lines short.
      Path line = Path.of("/proc", Long.toString(process.pid()), "cmdline");
      return new String(Files.readAllBytes(line), UTF_8).contains(mark);
    } catch (IOException endedOrNotLinux) {
      return process.info().commandLine().orElse("").contains(mark);
    }
  }

  private Path write(String name, String text) throws Exception {
    Files.createDirectories(home.resolve(name).getParent());
    return Files.writeString(home.resolve(name), text);
  }

  private static void tool(String name, Object... args) {
    String[] words = Stream.of(args).map(String::valueOf).toArray(String[]::new);
    assertEquals(0, ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, words));
  }
}
