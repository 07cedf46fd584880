package io.ccl.backend.nccl.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.backend.nccl.standin.StandIns;
import io.ccl.backend.nccl.standin.Tools;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks the kernels and the driver's constants against NVIDIA's own assembler and header. */
class RealToolkitTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"sm_75", "sm_90"})
  void everyKernelAssembles(String architecture) throws IOException {
    Path text = Files.writeString(folder.resolve("kernels.ptx"), KernelText.module());
    Path binary = folder.resolve("kernels.cubin");
    String report =
        Tools.run(
            List.of(
                "" + Tools.ptxas(),
                "-Werror",
                "-v",
                "-arch",
                architecture,
                "-o",
                "" + binary,
                "" + text));
    for (DataType<?> type : DataType.values()) {
      KernelText.combiners(type)
          .forEach(op -> assertTrue(report.contains("'" + KernelText.name(type, op) + "'")));
    }
    assertFalse(Pattern.compile("\\b[1-9]\\d* bytes spill").matcher(report).find(), report);
  }

  @Test
  void theExamplesKernelsAssemble() throws IOException {
    Path text = Files.writeString(folder.resolve("example.ptx"), StandIns.examplePtx());
    Path binary = folder.resolve("example.cubin");
    Tools.run(
        List.of("" + Tools.ptxas(), "-Werror", "-arch", "sm_90", "-o", "" + binary, "" + text));
    assertTrue(Files.size(binary) > 0);
  }

  @Test
  void pointerAttributesAreTheHeaders() throws IOException, IllegalAccessException {
    List<String> facts = new ArrayList<>();
    for (Field field : PointerAttribute.class.getDeclaredFields()) {
      if (Modifier.isStatic(field.getModifiers()) && field.getType() == int.class) {
        facts.add("CU_POINTER_ATTRIBUTE_" + field.getName() + " == " + field.getInt(null));
      }
    }
    assertEquals(8, facts.size());
    Tools.prove(folder, "cuda.h", facts);
  }

  /** The stand-in, compiled against cuda.h, shows that the listed versions are the right ones. */
  @Test
  void everyCallThroughJCudaIsCheckedForBeforehand() throws IOException {
    Set<String> called = new TreeSet<>();
    Pattern call = Pattern.compile("JCudaDriver\\.(cu\\w+)");
    try (Stream<Path> files = Files.walk(Path.of("src/main/java"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        call.matcher(Files.readString(file, StandardCharsets.UTF_8))
            .results()
            .forEach(match -> called.add(match.group(1)));
      }
    }
    assertEquals(
        called, new TreeSet<>(Driver.SYMBOLS.stream().map(s -> s.replace("_v2", "")).toList()));
  }
}
