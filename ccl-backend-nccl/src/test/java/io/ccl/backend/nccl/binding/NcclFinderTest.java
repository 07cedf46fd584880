package io.ccl.backend.nccl.binding;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NcclFinderTest {
  private static final String WHEEL = "-packages/nvidia/nccl/lib/libnccl.so.2";

  @TempDir Path root;

  @Test
  void activeEnvironmentsComeBeforeOtherPythons() throws IOException {
    List<Path> expected =
        List.of(
            touch("venv/lib/python3.12/site" + WHEEL),
            touch("conda/lib/libnccl.so.2"),
            touch("conda/lib/python3.11/site" + WHEEL),
            touch("system/lib/python3.10/dist" + WHEEL),
            touch("home/.local/lib/python3.10/site" + WHEEL));
    Map<String, String> environment =
        Map.of(
            "HOME", root + "/home",
            "PATH", root + "/conda/bin:" + root + "/absent/bin:" + root + "/system/bin",
            "CONDA_PREFIX", root + "/conda",
            "VIRTUAL_ENV", root + "/venv");
    assertEquals(expected, NcclFinder.installed(environment));
  }

  @Test
  void nothingIsLoadedFromARelativeFolder() throws IOException {
    Path prefix = touch("here/lib/libnccl.so.2").getParent().getParent();
    Path relative = Path.of("").toAbsolutePath().relativize(prefix);
    assertEquals(List.of(), NcclFinder.installed(Map.of("PATH", relative + "/bin::.")));
  }

  @Test
  void aChosenLibraryIsNeverReplaced() throws IOException {
    assertTrue(refusal(root.resolve("absent")).contains("absent does not exist"));
    assertTrue(refusal(touch("empty/libnccl.so.2").getParent()).contains("does not load"));
    Path other = Path.of(System.getProperty("java.home"), "lib", System.mapLibraryName("zip"));
    assertTrue(refusal(other).contains("lacks ncclGetVersion"));
  }

  @Test
  void versionsReadAsPeopleWriteThem() {
    assertEquals("2.8.4", NcclAbi.versionText(2804));
    assertEquals("2.28.3", NcclAbi.versionText(22803));
  }

  private static String refusal(Path chosen) {
    String message =
        assertThrows(CclException.class, () -> NcclFinder.find(Optional.of("" + chosen), Map.of()))
            .getMessage();
    assertTrue(message.contains("CCL_NCCL_LIBRARY") && message.contains("conda-forge"), message);
    return message;
  }

  private Path touch(String name) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    return Files.createFile(root.resolve(name));
  }
}
