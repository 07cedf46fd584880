package io.ccl.runtime.progress;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/**
 * An empty file that tells {@code ccl run} that this process saw another rank fail. The launcher
 * cannot tell from the order of exits, since the rank that failed first may be slow to end.
 */
final class PeerFailureMarker {
  /** Private to the launcher and the runtime, and so not named like a setting. */
  private static final String PROPERTY = "io.ccl.launcher.peerFailureMarker";

  private PeerFailureMarker() {}

  /** Makes the file, if a launcher asked for it. */
  static void create() {
    String file = System.getProperty(PROPERTY);
    if (file != null) {
      try {
        Files.write(Path.of(file), new byte[0]);
      } catch (IOException | InvalidPathException unwritable) {
        // The launcher then goes by the order of exits.
      }
    }
  }
}
