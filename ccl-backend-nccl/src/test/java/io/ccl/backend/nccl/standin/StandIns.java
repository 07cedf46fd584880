package io.ccl.backend.nccl.standin;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.CclOptions;
import io.ccl.backend.nccl.cuda.KernelText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Builds the stand-ins, fake versions of libcuda and libnccl, into {@code target/stand-ins}, and
 * controls them. As a JUnit extension, it fails a test that broke one of their rules or leaked a
 * resource.
 */
@SuppressWarnings("restricted")
public final class StandIns implements BeforeEachCallback, AfterEachCallback {
  public static final Path EXAMPLE = Path.of("../examples/JCudaStream.java").toAbsolutePath();
  private static final Path SOURCES = Path.of("src/test/c").toAbsolutePath();
  private static final Path FOLDER = Path.of("target/stand-ins").toAbsolutePath();
  private static final List<String> MUST_NOT_CHANGE =
      List.of("violations", "pushed", "retains", "used", "nccl_comms", "nccl_open_groups");
  private static final List<String> RESTORED =
      List.of(
          "cards",
          "capacity",
          "driver_version",
          "nccl_version",
          "nccl_slow_proxy",
          "nccl_shared_proxy",
          "nccl_shared_cards");

  private static SymbolLookup symbols;

  private final Map<String, Long> before = new HashMap<>();

  /** Returns the folder that holds both libraries. */
  public static synchronized Path folder() {
    if (symbols == null) {
      try {
        build();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      symbols = SymbolLookup.libraryLookup(FOLDER.resolve("libnccl.so.2"), Arena.global());
    }
    return FOLDER;
  }

  public static CclOptions.Builder options(String backend) {
    return CclOptions.builder()
        .backend(backend)
        .timeout(Duration.ofSeconds(60))
        .setting("cuda.library", folder().toString())
        .setting("nccl.library", folder().toString());
  }

  /** Reads the {@code long} that the C sources call {@code standin_NAME}. */
  public static long get(String name) {
    return variable(name, 8).get(JAVA_LONG, 0);
  }

  public static void set(String name, long value) {
    variable(name, 8).set(JAVA_LONG, 0, value);
  }

  /** Makes an NCCL function fail once, after {@code spared} calls to it have succeeded. */
  public static void fail(String function, int spared) {
    set("nccl_spared", spared);
    variable("nccl_failing", 64).setString(0, function);
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    Stream.concat(MUST_NOT_CHANGE.stream(), RESTORED.stream())
        .forEach(name -> before.put(name, get(name)));
  }

  @Override
  public void afterEach(ExtensionContext context) {
    fail("", 0);
    RESTORED.forEach(name -> set(name, before.get(name)));
    // A communicator may still be being destroyed in the background.
    for (int polls = 0; polls < 5000 && get("retains") != before.get("retains"); polls++) {
      LockSupport.parkNanos(1_000_000);
    }
    MUST_NOT_CHANGE.forEach(name -> assertEquals(before.get(name), get(name), name));
  }

  private static MemorySegment variable(String name, long bytes) {
    folder();
    return symbols.findOrThrow("standin_" + name).reinterpret(bytes);
  }

  /** Returns the kernels of the example, which are its only text block. */
  public static String examplePtx() throws IOException {
    return Files.readString(EXAMPLE).split("\"\"\"", -1)[1].substring(1).stripIndent();
  }

  private static void build() throws IOException {
    Files.createDirectories(FOLDER);
    Path kernels = FOLDER.resolve("kernels.c");
    Files.writeString(kernels, PtxTranslator.translate(KernelText.module() + examplePtx()));
    compile("libcuda.so.1", "cuda_", kernels.toString());
    compile("libnccl.so.2", "nccl_", "" + FOLDER.resolve("libcuda.so.1"), "-Wl,-rpath,$ORIGIN");
  }

  private static void compile(String library, String prefix, String... more) throws IOException {
    List<String> arguments =
        new ArrayList<>(
            List.of(
                "-O1 -fwrapv -ffp-contract=off -fno-strict-aliasing -shared -fPIC -pthread"
                    .split(" ")));
    arguments.addAll(List.of("-I" + SOURCES, "-Wl,-z,defs,-Bsymbolic,-soname," + library));
    try (Stream<Path> files = Files.list(SOURCES)) {
      files
          .filter(file -> file.getFileName().toString().matches(prefix + ".*\\.c"))
          .forEach(file -> arguments.add(file.toString()));
    }
    arguments.addAll(List.of(more));
    arguments.addAll(List.of("-lm", "-o", FOLDER.resolve(library).toString()));
    Tools.gcc(arguments.toArray(String[]::new));
  }
}
