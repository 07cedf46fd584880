package io.ccl.backend.nccl.binding;

import static java.lang.foreign.MemoryLayout.PathElement.groupElement;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.cuda.NativeLibrary;
import io.ccl.backend.nccl.standin.Tools;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.StructLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the bindings against NVIDIA's own header and library, neither of which needs a GPU. */
class RealNcclTest {
  @TempDir Path folder;

  @Test
  void signaturesAreTheHeaders() throws IOException {
    String header = Tools.gcc("-E", "-P", Tools.ncclHeader().toString());
    List<String> facts = new ArrayList<>();
    for (NcclFunction function : NcclFunction.values()) {
      Matcher prototype =
          Pattern.compile("(?m)^([\\w *]+?)\\s+" + function.symbol + "\\(([^)]*)\\);")
              .matcher(header);
      if (!prototype.find()) {
        Tools.require(function.since == NcclAbi.OLDEST, "a nccl.h with " + function.symbol);
        throw new AssertionError("nccl.h does not declare " + function.symbol);
      }
      FunctionDescriptor bound = function.descriptor();
      List<String> parameters =
          Arrays.stream(prototype.group(2).split(",", -1))
              .filter(parameter -> !parameter.matches("\\s*(void)?\\s*"))
              .toList();
      assertEquals(parameters.size(), bound.argumentLayouts().size(), function.symbol);
      facts.add(passedAs(prototype.group(1) + " result", bound.returnLayout().orElseThrow()));
      for (int i = 0; i < parameters.size(); i++) {
        facts.add(passedAs(parameters.get(i), bound.argumentLayouts().get(i)));
      }
    }
    prove(facts);
  }

  @Test
  void constantsAndLayoutsAreTheHeaders() throws IOException {
    List<String> facts = new ArrayList<>();
    facts.add("ncclSuccess == " + NcclAbi.SUCCESS);
    facts.add("ncclInProgress == " + NcclAbi.IN_PROGRESS);
    facts.add("sizeof(ncclUniqueId) == " + NcclAbi.UNIQUE_ID_BYTES);
    facts.add("ncclScalarHostImmediate == " + NcclAbi.SCALAR_HOST_IMMEDIATE);
    facts.add("NCCL_CONFIG_UNDEF_INT == " + NcclAbi.UNDEFINED);
    facts.add("((ncclConfig_t)NCCL_CONFIG_INITIALIZER).magic == " + NcclAbi.MAGIC + "u");
    facts.add("NCCL_VERSION(2, 18, 1) == " + NcclAbi.OLDEST);
    facts.add("NCCL_VERSION(2, 27, 3) == " + NcclAbi.CALLS_OUTLIVE_THREADS);
    facts.add("NCCL_VERSION(2, 28, 3) == " + NcclAbi.HAS_ALL_TO_ALL);
    for (DataType<?> type : DataType.values()) {
      String name = Character.toUpperCase(type.name().charAt(0)) + type.name().substring(1);
      if (!name.matches("Int16|Uint16|Bool|Complex.*|Float8.*")) {
        facts.add("nccl" + name + " == " + NcclAbi.type(type));
      }
    }
    Map.of(
            "Sum",
            ReduceOp.SUM,
            "Prod",
            ReduceOp.PRODUCT,
            "Min",
            ReduceOp.MIN,
            "Max",
            ReduceOp.MAX,
            "Avg",
            ReduceOp.AVG)
        .forEach((name, op) -> facts.add("nccl" + name + " == " + NcclAbi.operator(op)));
    for (MemoryLayout field : NcclAbi.CONFIG.memberLayouts()) {
      String name = field.name().orElseThrow();
      long offset = NcclAbi.CONFIG.byteOffset(groupElement(name));
      facts.add("offsetof(ncclConfig_t, " + name + ") == " + offset);
      facts.add("sizeof(((ncclConfig_t *)0)->" + name + ") == " + field.byteSize());
    }
    prove(facts);
  }

  @Test
  void aFalseFactIsNoticed() {
    Tools.gcc("--version"); // Skips the test now if it cannot run.
    AssertionError error = assertThrows(AssertionError.class, () -> prove(List.of("ncclSum == 1")));
    assertTrue(error.getMessage().contains("false: ncclSum == 1"), error.getMessage());
  }

  @Test
  void theRealLibraryBindsAndAnswers() {
    Tools.run(
        Tools.java(
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            System.getProperty("java.class.path"),
            UseRealLibrary.class.getName(),
            Tools.ncclLibrary().toString()),
        Map.of("NCCL_SOCKET_IFNAME", "lo", "CUDA_VISIBLE_DEVICES", ""));
  }

  /** Runs in its own JVM, because the test's JVM has loaded the stand-ins. */
  static final class UseRealLibrary {
    private UseRealLibrary() {}

    static void main(String[] arguments) throws Throwable {
      Nccl nccl = NcclFinder.find(Optional.of(arguments[0]), Map.of());
      assertTrue(nccl.version() >= NcclAbi.OLDEST && nccl.version() < 100_000, nccl.toString());
      byte[] id = nccl.uniqueId();
      assertFalse(Arrays.equals(id, nccl.uniqueId()));

      long slot = Arena.global().allocate(8).address();
      String noGpu = assertThrows(CclException.class, () -> nccl.init(slot, 1, id, 0)).getMessage();
      assertTrue(noGpu.contains("unhandled cuda error"), noGpu);
      String noCommunicator =
          assertThrows(CclException.class, () -> nccl.group(() -> nccl.send(0, 1, 0, 0, 0)))
              .getMessage();
      assertTrue(
          noCommunicator.matches(".*invalid argument.*comm argument is NULL.*"), noCommunicator);

      NcclFunction end = NcclFunction.GROUP_END;
      int invalidUsage = 5;
      assertEquals(
          invalidUsage,
          (int)
              NativeLibrary.at(Path.of(arguments[0]), "")
                  .function(end.symbol, end.descriptor())
                  .invokeExact(),
          "no group is open");
    }
  }

  // Integers and pointers are passed in the same registers; GCC's type classes for them are 1 to 5.
  private static String passedAs(String declaration, MemoryLayout layout) {
    String name = declaration.strip().replaceAll("(?s).*\\W", "");
    String value =
        "((struct { " + declaration.strip().replaceAll("\\s+", " ") + "; } *)0)->" + name;
    return "sizeof(%s) == %d && __builtin_classify_type(%1$s) %s"
        .formatted(value, layout.byteSize(), layout instanceof StructLayout ? "== 12" : "<= 5");
  }

  private void prove(List<String> facts) throws IOException {
    Tools.prove(folder, "nccl.h", facts);
  }
}
