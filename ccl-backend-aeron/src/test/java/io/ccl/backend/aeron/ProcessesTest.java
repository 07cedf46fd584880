package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 100, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ProcessesTest {
  private static final String EXPORT = "java.base/jdk.internal.misc=ALL-UNNAMED";

  @TempDir Path shm;
  private Process child;

  @AfterEach
  void endChild() throws InterruptedException {
    child.destroyForcibly().waitFor();
  }

  @Test
  void theMissingJvmFlagIsSpeltOut() throws Exception {
    start("aeron-udp");

    String output = new String(child.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertNotEquals(0, child.waitFor());
    assertTrue(output.contains("--add-exports " + EXPORT), output);
    assertFalse(output.contains("IllegalAccessError"), output);
  }

  @ParameterizedTest
  @ValueSource(strings = {"aeron-ipc", "aeron-udp"})
  void aKilledJobLeavesNoDataAndTheNextJobSweepsOnlyThen(String backend) throws Exception {
    CclOptions next = CclOptions.builder().backend(backend).shmDir(shm).build();
    start(backend, "--add-exports", EXPORT);
    assertTrue(child.inputReader().lines().anyMatch("under way"::equals));
    List<Path> directories = list();
    assertEquals(2, directories.size());
    assertEquals(
        "rwx------",
        PosixFilePermissions.toString(Files.getPosixFilePermissions(directories.getFirst())));

    Ccl.run(2, next, world -> Sums.check(world, 10));
    assertEquals(directories, list());

    child.destroyForcibly().waitFor();
    try (Stream<Path> left = Files.walk(shm)) {
      assertEquals(
          List.of(),
          left.filter(Files::isRegularFile)
              .filter(f -> f.toFile().length() > 0)
              // Newcomers find an IPC driver by these files, which hold no messages.
              .filter(
                  f ->
                      !(backend.equals("aeron-ipc")
                          && List.of("cnc.dat", "loss-report.dat")
                              .contains(f.getFileName().toString())))
              .toList());
    }
    Ccl.run(2, next, world -> Sums.check(world, 10));
    assertEquals(List.of(), list());
  }

  private List<Path> list() throws IOException {
    try (Stream<Path> entries = Files.list(shm)) {
      return entries.sorted().toList();
    }
  }

  private void start(String backend, String... flags) throws IOException {
    String classPath =
        String.join(
            File.pathSeparator,
            "target/test-classes",
            System.getProperty("jdk.module.path", "."),
            System.getProperty("java.class.path"));
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(flags));
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dccl.shm.dir=" + shm));
    command.addAll(List.of("-cp", classPath, Sums.class.getName(), backend));
    child = new ProcessBuilder(command).redirectErrorStream(true).start();
  }
}
