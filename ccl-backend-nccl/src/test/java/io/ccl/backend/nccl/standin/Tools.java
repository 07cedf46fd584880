package io.ccl.backend.nccl.standin;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/**
 * Finds and runs external programs. A missing one skips the test, or fails it if the variable CI is
 * true.
 */
public final class Tools {
  private Tools() {}

  public static Path ptxas() {
    return cuda("bin/ptxas");
  }

  public static Path cudaHeader() {
    return cuda("include/cuda.h", "targets/x86_64-linux/include/cuda.h");
  }

  public static Path ncclHeader() {
    return nccl("include/nccl.h");
  }

  public static Path ncclLibrary() {
    return nccl("lib/libnccl.so.2", "lib/x86_64-linux-gnu/libnccl.so.2", "lib64/libnccl.so.2");
  }

  /** Runs gcc against the real headers, and returns what it printed. */
  public static String gcc(String... arguments) {
    require(
        System.getProperty("os.name").equals("Linux")
            && System.getProperty("os.arch").equals("amd64"),
        "Linux on x86-64");
    Path gcc = find("gcc", Arrays.stream(System.getenv("PATH").split(":", -1)), "gcc");
    int major =
        Integer.parseInt(run(List.of("" + gcc, "-dumpversion")).strip().split("\\.", -1)[0]);
    require(major >= 12, "gcc 12 or later, for _Float16");
    List<String> command = new ArrayList<>(List.of("" + gcc, "-Wall", "-Werror"));
    for (Path header : List.of(cudaHeader(), ncclHeader())) {
      command.add("-idirafter" + header.getParent());
    }
    command.addAll(List.of(arguments));
    return run(command);
  }

  /** Throws unless each C expression is true, given a header. */
  public static void prove(Path folder, String header, List<String> facts) throws IOException {
    StringBuilder program = new StringBuilder("#include <stdio.h>\n#include <stddef.h>\n");
    program.append("#include <" + header + ">\nint main(void) {\nint failed = 0;\n");
    facts.forEach(
        fact -> program.append("if (!(%s)) failed = puts(\"false: %1$s\");\n".formatted(fact)));
    Path source =
        Files.writeString(folder.resolve("facts.c"), program + "return failed != 0;\n}\n");
    gcc(source.toString(), "-o", folder.resolve("facts").toString());
    run(List.of(folder.resolve("facts").toString()));
  }

  /** Returns the command for a JVM like this one. */
  public static List<String> java(String... arguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(List.of(arguments));
    return command;
  }

  public static String run(List<String> command) {
    return run(command, Map.of());
  }

  /** Returns what a program printed, or throws with it if it failed. */
  public static String run(List<String> command, Map<String, String> environment) {
    try {
      Path log = Files.createTempFile("ccl-tool", ".log");
      ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
      builder.environment().putAll(environment);
      Process process = builder.redirectOutput(log.toFile()).start();
      try {
        boolean succeeded = process.waitFor(100, TimeUnit.SECONDS) && process.exitValue() == 0;
        String output = Files.readString(log);
        if (!succeeded) {
          throw new AssertionError(command.getFirst() + " failed or hung:\n" + output);
        }
        return output;
      } finally {
        process.destroyForcibly();
        Files.delete(log);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  public static void require(boolean present, String what) {
    if (!present && "true".equals(System.getenv("CI"))) {
      throw new AssertionError("CI needs " + what + "; see .ci/setup/gpu");
    }
    Assumptions.assumeTrue(present, "needs " + what + "; see docs/gpu.md");
  }

  private static Path cuda(String... names) {
    return find("CUDA's " + names[0] + " (set CUDA_HOME)", homes("CUDA_HOME", "cuda"), names);
  }

  private static Path nccl(String... names) {
    return find("NCCL's " + names[0] + " (set NCCL_HOME)", homes("NCCL_HOME", "nccl"), names);
  }

  private static Stream<String> homes(String variable, String cached) {
    Map<String, String> environment = System.getenv();
    String cache =
        environment.getOrDefault("XDG_CACHE_HOME", System.getProperty("user.home") + "/.cache");
    return Stream.of(
        environment.get(variable),
        environment.get("CONDA_PREFIX"),
        "/usr/local/cuda",
        cache + "/ccl/" + cached,
        "/usr");
  }

  private static Path find(String what, Stream<String> homes, String... names) {
    List<Path> found =
        homes
            .filter(Objects::nonNull)
            .flatMap(home -> Arrays.stream(names).map(name -> Path.of(home, name)))
            .filter(Files::isRegularFile)
            .toList();
    require(!found.isEmpty(), what);
    return found.getFirst();
  }
}
