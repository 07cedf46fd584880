package io.ccl.tests.releases;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compares today's results with those that {@link PinnedRuns} stored from release 1.0.0. */
class ReleasedBitsTest {
  private static final Path STORED = Path.of("src/test/releases/1.0.0");

  static Set<String> compressors() {
    return PinnedRuns.COMPRESSORS.keySet();
  }

  @ParameterizedTest
  @MethodSource("compressors")
  void residualsAreSavedWithTheSameBytes(String compressor) throws IOException {
    assertArrayEquals(residuals(compressor), PinnedRuns.save(compressor));
  }

  @ParameterizedTest
  @MethodSource("compressors")
  void trainingResumesFromStoredResidualsWithTheSameBits(String compressor) throws IOException {
    assertEquals(
        digests().get(compressor + "/resumed"),
        PinnedRuns.resume(compressor, residuals(compressor)));
  }

  @ParameterizedTest
  @MethodSource("compressors")
  void buffersOfSeveralBlocksAreCompressedToTheSameBits(String compressor) throws IOException {
    assertEquals(digests().get(compressor + "/long"), PinnedRuns.compressLongBuffers(compressor));
  }

  @Test
  void reproducibleModeGivesTheSameBits() throws IOException {
    Properties stored = digests();
    stored.keySet().removeIf(name -> !name.toString().startsWith("reproducible/"));
    assertEquals(stored, PinnedRuns.reproducible());
  }

  private static byte[] residuals(String compressor) throws IOException {
    return Files.readAllBytes(STORED.resolve(compressor + ".residuals"));
  }

  private static Properties digests() throws IOException {
    try (InputStream in = Files.newInputStream(STORED.resolve("digests.properties"))) {
      Properties digests = new Properties();
      digests.load(in);
      return digests;
    }
  }
}
