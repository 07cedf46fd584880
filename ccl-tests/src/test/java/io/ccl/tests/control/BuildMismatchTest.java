package io.ccl.tests.control;

import static io.ccl.tests.control.MixedJob.assertSays;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranks whose schedules or protocols could differ are refused when they join. */
class BuildMismatchTest {
  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({"algorithms, 0", "runtime, 1", "backend-cpu, 1"})
  void anotherBuildOfAnyModuleIsRefusedWithBothVersions(String module, int other) throws Exception {
    String name = "META-INF/ccl/ccl-" + module + ".build";
    Path patch = directory.resolve("patch");
    Files.createDirectories(patch.resolve(name).getParent());
    Files.writeString(patch.resolve(name), "7.7.7+0123456789abcdef");
    List<String> path = new ArrayList<>(List.of(patch.toString()));
    path.addAll(MixedJob.classPath());

    try (MixedJob job = new MixedJob(directory, 2)) {
      job.start(other, List.of(), List.of(), path, ProcessRank.class, "close");
      CclException refusal = assertThrows(CclException.class, () -> job.join(1 - other));
      assertSays("ccl-" + module, refusal);
      assertSays("7.7.7+0123456789ab", refusal);
      try (InputStream own = getClass().getClassLoader().getResourceAsStream(name)) {
        String id = new String(own.readAllBytes(), UTF_8);
        assertTrue(id.matches("[0-9.]+\\+[0-9a-f]{64}"), id);
        assertSays(id.substring(0, id.indexOf('+') + 13), refusal);
      }
      job.awaitOutput(other, refusal.getMessage());
    }
  }
}
