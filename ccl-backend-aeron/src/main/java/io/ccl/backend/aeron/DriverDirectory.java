package io.ccl.backend.aeron;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.agrona.CloseHelper;

/**
 * The private directory of an embedded driver. Files are unlinked once they are mapped, so a killed
 * process leaves no data behind. The next driver to start or close removes its directories.
 */
final class DriverDirectory {
  private static final String PREFIX = "ccl-aeron-";
  private static final String DRIVER = "driver";

  /** The owning process holds a lock on this file for as long as it lives. */
  private static final String OWNER_FILE = "owner";

  private static final Duration TIME_TO_LOCK = Duration.ofMinutes(10);

  private final Path root;
  private final UserPrincipal user;
  private final List<File> logDirectories;
  private FileChannel owner;

  private DriverDirectory(Path root, FileChannel owner) throws IOException {
    this.root = root;
    this.user = Files.getOwner(root);
    this.owner = owner;
    Path driver = root.resolve(DRIVER);
    this.logDirectories =
        List.of(driver.resolve("publications").toFile(), driver.resolve("images").toFile());
  }

  static DriverDirectory create(Path parent) throws IOException {
    Path root = Files.createTempDirectory(parent, ownPrefix());
    FileChannel owner = null;
    try {
      owner = claim(root);
      sweepBeside(root);
      return new DriverDirectory(root, owner);
    } catch (IOException e) {
      CloseHelper.quietClose(owner);
      delete(root);
      throw e;
    }
  }

  /**
   * Recreates the directory if it has been deleted, as systemd's {@code RemoveIPC} does at logout.
   * The driver needs it only for new logs: its other files are already mapped.
   */
  synchronized void restore() {
    if (logDirectories.get(0).exists() && logDirectories.get(1).exists()) {
      return;
    }
    // A pending interrupt would close the owner file while it is being locked.
    boolean interrupted = Thread.interrupted();
    try {
      makePrivate(root);
      if (!Files.exists(root.resolve(OWNER_FILE))) {
        owner.close();
        owner = claim(root);
      }
      for (File directory : logDirectories) {
        Files.createDirectories(directory.toPath());
      }
    } catch (IOException e) {
      // The driver will then fail to create a log, and report that to the client that asked for it.
      SafeLog.debug("cannot make the driver's directory again", e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Returns where the driver is to keep its files. */
  Path path() {
    return root.resolve(DRIVER);
  }

  /** Unlinks the files by which clients connect. No client can do so afterwards. */
  void unlinkCommandFiles() {
    unlink("cnc.dat");
    unlink("loss-report.dat");
  }

  /** Unlinks a publication's or an image's log, which all of its users have mapped. */
  void unlinkLog(long registrationId) {
    unlink("publications/" + registrationId + ".logbuffer");
    unlink("images/" + registrationId + ".logbuffer");
  }

  synchronized void close() {
    try (FileChannel _ = owner) {
      try {
        sweepBeside(root);
      } catch (IOException e) {
        SafeLog.debug("the next driver sweeps instead", e);
      }
      // Delete by name, because listing a directory needs a descriptor. Normally nothing else is
      // left.
      unlinkCommandFiles();
      logDirectories.forEach(File::delete);
      path().toFile().delete();
      root.resolve(OWNER_FILE).toFile().delete();
      if (!root.toFile().delete() && Files.exists(root, NOFOLLOW_LINKS)) {
        delete(root);
      }
    } catch (IOException e) {
      SafeLog.warn("cannot remove " + root, e);
    }
  }

  private static FileChannel claim(Path root) throws IOException {
    // Lock the file before giving it its name, so that no other process's cleanup finds it
    // unlocked.
    Path unnamed = root.resolve(OWNER_FILE + ".new");
    FileChannel owner = FileChannel.open(unnamed, CREATE, WRITE);
    try {
      owner.lock();
      Files.move(unnamed, root.resolve(OWNER_FILE));
      return owner;
    } catch (IOException e) {
      owner.close();
      throw e;
    }
  }

  private void makePrivate(Path directory) throws IOException {
    if (directory.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      Files.createDirectories(
          directory,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } else {
      Files.createDirectories(directory);
    }
    // The directory's name has been visible, so another user may have created it in the meantime.
    if (!Files.isDirectory(directory, NOFOLLOW_LINKS)
        || !Files.getOwner(directory, NOFOLLOW_LINKS).equals(user)) {
      throw new IOException(directory + " belongs to another user");
    }
  }

  private void unlink(String name) {
    try {
      Files.deleteIfExists(path().resolve(name));
    } catch (IOException e) {
      SafeLog.debug("a mapped file stays until the driver closes", e);
    }
  }

  private static String ownPrefix() {
    return PREFIX + ProcessHandle.current().pid() + "-";
  }

  private static void sweepBeside(Path root) throws IOException {
    UserPrincipal user = Files.getOwner(root);
    Path parent = root.resolveSibling(".");
    try (DirectoryStream<Path> found = Files.newDirectoryStream(parent, PREFIX + "*")) {
      for (Path directory : found) {
        try {
          // Skip this process's own directories: closing a file drops all of the process's locks on
          // it.
          if (!directory.getFileName().toString().startsWith(ownPrefix())
              && Files.isDirectory(directory, NOFOLLOW_LINKS)
              && Files.getOwner(directory, NOFOLLOW_LINKS).equals(user)
              && isAbandoned(directory)) {
            delete(directory);
          }
        } catch (IOException | OverlappingFileLockException e) {
          SafeLog.debug("another rank is sweeping " + directory, e);
        }
      }
    }
  }

  private static boolean isAbandoned(Path directory) throws IOException {
    Path ownerFile = directory.resolve(OWNER_FILE);
    if (!Files.exists(ownerFile)) {
      Instant made = Files.getLastModifiedTime(directory).toInstant();
      return made.plus(TIME_TO_LOCK).isBefore(Instant.now());
    }
    try (FileChannel probe = FileChannel.open(ownerFile, WRITE, NOFOLLOW_LINKS)) {
      return probe.tryLock() != null;
    }
  }

  private static void delete(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.deleteIfExists(file);
      }
    } catch (UncheckedIOException e) {
      throw new IOException(e);
    }
  }
}
