package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExternalDriverTest {
  @TempDir Path directory;
  @TempDir Path unusedShm;

  @ParameterizedTest
  @ValueSource(strings = {"aeron-ipc", "aeron-udp"})
  void ranksShareItAndLeaveItUsable(String backend) {
    try (MediaDriver _ = launch()) {
      for (int job = 0; job < 2; job++) {
        Ccl.run(
            3,
            options(backend),
            world -> {
              Sums.check(world, 200_001);
              assertEquals(0, unusedShm.toFile().list().length);
            });
      }
      assertTrue(Files.exists(directory.resolve("driver/cnc.dat")));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"aeron-ipc", "aeron-udp"})
  void itsEndIsAnExceptionAndNotTheEndOfTheJvm(String backend) {
    try (MediaDriver driver = launch()) {
      CclException failure =
          assertThrows(
              CclException.class,
              () ->
                  Ccl.run(
                      2,
                      options(backend),
                      world -> {
                        Sums.check(world, 10);
                        if (world.rank() == 0) {
                          driver.close();
                        }
                        while (true) {
                          Sums.check(world, 200_001);
                        }
                      }));
      assertTrue(failure.getMessage().matches("(?s).*(Aeron|MediaDriver).*"), failure::toString);
    }
  }

  @Test
  void aDirectoryWithoutADriverIsRefused() throws Exception {
    Files.createDirectory(directory.resolve("driver"));

    CclException refusal =
        assertThrows(CclException.class, () -> Ccl.run(2, options("aeron-udp"), _ -> {}));
    assertTrue(
        refusal.getMessage().contains("no Aeron media driver is running"), refusal::toString);
  }

  private CclOptions options(String backend) {
    return CclOptions.builder()
        .backend(backend)
        .setting("aeron.dir", directory.resolve("driver").toString())
        .shmDir(unusedShm)
        .timeout(Duration.ofSeconds(60))
        .build();
  }

  private MediaDriver launch() {
    return MediaDriver.launch(
        new MediaDriver.Context()
            .aeronDirectoryName(directory.resolve("driver").toString())
            .counterValuesBufferLength(1 << 20)
            .threadingMode(ThreadingMode.SHARED));
  }
}
