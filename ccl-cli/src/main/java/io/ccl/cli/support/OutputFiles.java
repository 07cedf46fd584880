package io.ccl.cli.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Files that a command is asked to write. */
public final class OutputFiles {
  private OutputFiles() {}

  /** Refuses a file that cannot be written, before the work whose result it would hold. */
  public static void checkWritable(String flag, @Nullable Path file) {
    if (file == null) {
      return;
    }
    String refused = flag + " " + file + " cannot be written: ";
    UsageException.unless(!Files.isDirectory(file), refused + "it is a directory; name a file");
    Path folder = file.toAbsolutePath().resolveSibling("");
    UsageException.unless(Files.isDirectory(folder), refused + "there is no directory " + folder);
    UsageException.unless(
        Files.isWritable(Files.exists(file) ? file : folder), refused + "permission is denied");
  }

  /** Writes text as UTF-8. */
  public static void write(Path file, String text) {
    try {
      Files.writeString(file, text);
    } catch (IOException e) {
      throw new UsageException(file + " cannot be written: " + e.getMessage());
    }
  }
}
