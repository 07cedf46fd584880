package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** Creates the private directory that {@link LocalDiscovery} uses. */
final class LocalJobs {
  private LocalJobs() {}

  /** Returns a directory of this user's that no other user can have prepared or can enter. */
  static Path directory(Path parent) {
    String user = System.getProperty("user.name", "").replaceAll("[^\\w.-]", "_");
    Path directory = parent.resolve("ccl-jobs-" + user);
    try {
      if (!directory.getFileSystem().supportedFileAttributeViews().contains("posix")) {
        return Files.createDirectories(directory);
      }
      Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rwx------");
      try {
        Files.createDirectory(directory, PosixFilePermissions.asFileAttribute(ownerOnly));
      } catch (FileAlreadyExistsException e) {
        // The checks below apply to an existing directory too.
      }
      PosixFileAttributes found =
          Files.readAttributes(directory, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      if (!found.isDirectory() || !found.permissions().equals(ownerOnly)) {
        throw new IOException("it is not a directory of mode 700");
      }
      // A user id may have no name, so compare the owner with that of a new file.
      Path probe = Files.createTempFile(directory, ".owner", null);
      boolean own = Files.getOwner(probe).equals(found.owner());
      Files.delete(probe);
      if (!own) {
        throw new IOException("it belongs to " + found.owner());
      }
      return directory;
    } catch (IOException e) {
      throw new CclException(
          "the ranks cannot meet in " + directory + " (" + e + "); set CCL_RENDEZVOUS", e);
    }
  }
}
