package io.ccl.backend.nccl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ccl.backend.nccl.standin.StandIns;
import io.ccl.backend.nccl.standin.Tools;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs a user's module in separate JVMs, with and without the libraries that it needs. */
class LoadingTest {
  private static final String PROGRAM =
      """
      package user;

      import io.ccl.*;
      import io.ccl.backend.nccl.CudaInterop;

      public class Main {
        public static void main(String[] arguments) {
          try {
            Ccl.run(2, CclOptions.builder().backend(arguments[0]).build(), world -> {
              int[] values = {world.rank() + 3};
              DeviceBuffer<Integer> data = world.allocate(DataType.INT32, 1);
              data.write(values);
              world.allReduce(data, ReduceOp.PRODUCT);
              data.read(values);
              if (world.extension(CudaInterop.class).orElseThrow().device() == 1) {
                System.out.println(values[0] + " in " + System.getProperty("java.io.tmpdir"));
              }
            });
          } catch (CclException e) {
            System.out.println(e.getMessage());
          }
        }
      }
      """;
  private static final String MODULES =
      Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
          .filter(entry -> !entry.matches(".*(test-classes|ccl-testkit|aeron).*"))
          .filter(entry -> entry.matches(".*(ccl-|jcuda|jspecify).*"))
          .collect(Collectors.joining(File.pathSeparator));

  @TempDir static Path user;
  @TempDir Path folder;

  @BeforeAll
  static void compile() throws IOException {
    Path module =
        Files.writeString(
            user.resolve("module-info.java"), "module user { requires io.ccl.backend.nccl; }");
    Path main = Files.writeString(user.resolve("Main.java"), PROGRAM);
    assertEquals(
        0,
        ToolProvider.getSystemJavaCompiler()
            .run(
                null,
                null,
                null,
                "-proc:none",
                "-p",
                MODULES,
                "-d",
                "" + user,
                "" + module,
                "" + main));
  }

  @Test
  void worksOnTheModulePathAndTrustsNoFileInTheTemporaryFolder() throws IOException {
    Path stale = Files.writeString(folder.resolve("libJCudaDriver-12.6.0-linux-x86_64.so"), "junk");
    assertEquals("12 in " + folder, run("nccl", Map.of("LD_LIBRARY_PATH", "" + StandIns.folder())));
    try (Stream<Path> left = Files.list(folder)) {
      assertEquals(List.of(stale), left.toList());
    }
  }

  @Test
  void findsNcclInAPipWheel() throws IOException {
    Path wheel =
        Files.createDirectories(folder.resolve("lib/python3.12/site-packages/nvidia/nccl/lib"));
    Files.copy(StandIns.folder().resolve("libnccl.so.2"), wheel.resolve("libnccl.so.2"));
    assumeAbsent("libnccl.so.2");
    assertEquals(
        "12 in " + folder,
        run(
            "nccl",
            Map.of("CCL_CUDA_LIBRARY", "" + StandIns.folder(), "VIRTUAL_ENV", "" + folder)));
  }

  @Test
  void withoutNcclOnlyTheBackendNcclIsRefused() {
    Map<String, String> driverOnly = Map.of("CCL_CUDA_LIBRARY", "" + StandIns.folder());
    assumeAbsent("libnccl.so.2");
    assertEquals("12 in " + folder, run("cuda", driverOnly));
    String refusal = run("nccl", driverOnly);
    assertTrue(refusal.contains("no usable NCCL") && refusal.contains("conda-forge"), refusal);
  }

  @Test
  void withoutADriverItSaysHowToGetOne() {
    assumeTrue(System.getProperty("os.name").equals("Linux"), "the backends need Linux");
    assumeTrue(System.getProperty("os.arch").equals("amd64"), "the backends need x86-64");
    assumeAbsent("libcuda.so.1");
    String refusal = run("cuda", Map.of());
    assertTrue(refusal.contains("no NVIDIA driver") && refusal.contains("525"), refusal);
  }

  private static void assumeAbsent(String library) {
    boolean installed = Tools.run(List.of("/sbin/ldconfig", "-p")).contains(library);
    assumeTrue(!installed, "this machine has " + library);
  }

  private String run(String backend, Map<String, String> environment) {
    List<String> command = Stream.of("/usr/bin/env", "-i").collect(Collectors.toList());
    environment.forEach((name, value) -> command.add(name + "=" + value));
    command.addAll(
        Tools.java(
            "-Djava.io.tmpdir=" + folder,
            "--enable-native-access=io.ccl.backend.nccl,jcuda",
            "--illegal-native-access=deny",
            "-p",
            user + File.pathSeparator + MODULES,
            "-m",
            "user/user.Main",
            backend));
    return Tools.run(command).strip().lines().toList().getLast();
  }
}
