package io.ccl.tests.host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The JVMs that one test starts. */
final class Jvms implements AutoCloseable {
  private final Path work;
  private final List<Process> processes = new ArrayList<>();

  Jvms(Path work) {
    this.work = work;
  }

  /** Returns a command prefix that sets the soft and the hard limit on file descriptors. */
  static List<String> withDescriptors(int limit) {
    return List.of("sh", "-c", "ulimit -n " + limit + " && exec \"$@\"", "sh");
  }

  /** Skips the test if this user cannot run the command prefix. In CI it fails the test instead. */
  static void require(List<String> wrapper) throws InterruptedException {
    List<String> command = new ArrayList<>(wrapper);
    command.add("true");
    boolean works;
    try {
      works = new ProcessBuilder(command).start().waitFor() == 0;
    } catch (IOException missing) {
      works = false;
    }
    String reason = String.join(" ", wrapper) + " is missing, or needs root here";
    assertTrue(works || !"true".equals(System.getenv("CI")), reason);
    assumeTrue(works, reason);
  }

  /** Returns the ranks' CCL_SHM_DIR, which is the only entry of its parent directory. */
  Path sharedMemory() throws IOException {
    return Files.createDirectories(work.resolve("shm/job"));
  }

  /** Starts the next rank of two. The backend {@code tls} is tcp with TLS. */
  Process startRank(List<String> wrapper, String backend, List<String> flags, String... program)
      throws IOException {
    List<String> all = new ArrayList<>(flags);
    all.add("-Dccl.rank=" + processes.size());
    all.add("-Dccl.world.size=2");
    all.add("-Dccl.rendezvous=" + Files.createDirectories(work.resolve("meeting")));
    return start(wrapper, backend, all, program);
  }

  Process start(List<String> wrapper, String backend, List<String> flags, String... program)
      throws IOException {
    List<String> command = new ArrayList<>(wrapper);
    command.addAll(
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-Dccl.backend=" + (backend.equals("tls") ? "tcp" : backend),
            "-Dccl.tls=" + backend.equals("tls"),
            "-Dccl.timeout=40",
            "-Dccl.shm.dir=" + sharedMemory(),
            "-cp",
            System.getProperty("java.class.path")));
    command.addAll(flags);
    command.addAll(List.of(program));
    Process process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(log(processes.size()).toFile())
            .start();
    processes.add(process);
    return process;
  }

  /** Returns what they have all written so far. */
  String output() throws IOException {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < processes.size(); i++) {
      text.append(Files.readString(log(i)));
    }
    return text.toString();
  }

  /** Waits for all to end with status 0, and returns their output. */
  String succeed() throws IOException, InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(90);
    // The first to fail may leave the others waiting.
    while (processes.stream().anyMatch(Process::isAlive)
        && processes.stream().allMatch(process -> process.isAlive() || process.exitValue() == 0)
        && System.nanoTime() - deadline < 0) {
      Thread.sleep(20);
    }
    for (Process process : processes) {
      assertTrue(process.waitFor(1, TimeUnit.SECONDS), output());
      assertEquals(0, process.exitValue(), output());
    }
    return output();
  }

  @Override
  public void close() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }

  private Path log(int index) {
    return work.resolve(index + ".log");
  }
}
