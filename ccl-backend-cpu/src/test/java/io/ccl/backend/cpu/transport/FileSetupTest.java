package io.ccl.backend.cpu.transport;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.spi.Group;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class FileSetupTest {
  @TempDir Path directory;
  private int exchanges;
  private Path named;

  @Test
  @DisabledOnOs(value = OS.WINDOWS, disabledReason = "it imitates Windows")
  void aFileThatCannotBeDeletedWhileMappedIsDeletedOnClosing() throws IOException {
    Group group =
        (Group)
            Proxy.newProxyInstance(
                Group.class.getClassLoader(),
                new Class<?>[] {Group.class},
                (_, method, arguments) ->
                    switch (method.getName()) {
                      case "rank" -> 0;
                      case "size" -> 2;
                      default -> exchange((byte[]) arguments[0]);
                    });
    ProcessLinkMemory linkMemory =
        new FileSetup(group, new SharedHeap(directory, Duration.ofSeconds(1)), true).open();
    Files.delete(named.resolve("in use"));

    linkMemory.close();

    assertEquals(List.of(), List.of(directory.toFile().list()));
  }

  /**
   * Simulates a rank 1 that can open the file only by name. Then puts a non-empty directory in the
   * file's place, so that deleting it fails as on Windows.
   */
  private List<byte[]> exchange(byte[] own) {
    exchanges++;
    if (exchanges == 2) {
      return List.of(own, ByteBuffer.allocate(5).putInt(0).put((byte) '!').array());
    }
    if (exchanges == 4) {
      File file = directory.toFile().listFiles()[0];
      named = file.toPath();
      file.delete();
      assertDoesNotThrow(() -> Files.createDirectories(named.resolve("in use")));
    }
    return List.of(own, own);
  }
}
