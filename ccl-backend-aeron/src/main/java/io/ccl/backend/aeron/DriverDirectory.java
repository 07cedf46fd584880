package io.ccl.backend.aeron;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.System.Logger.Level;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.stream.Stream;

/**
 * The private directory of an embedded driver. Files are unlinked once they are mapped, so a killed
 * process leaves empty directories, and the next driver to start or close removes them.
 */
final class DriverDirectory {
  static final System.Logger LOG = System.getLogger("io.ccl.backend.aeron");
  private static final String PREFIX = "ccl-aeron-";

  /** Locked by the owner for as long as it lives. */
  private static final String OWNER_FILE = "owner";

  private static final Duration TIME_TO_LOCK = Duration.ofMinutes(10);

  private final Path root;
  private final FileChannel owner;

  private DriverDirectory(Path root, FileChannel owner) {
    this.root = root;
    this.owner = owner;
  }

  static DriverDirectory create(Path parent) throws IOException {
    Path root = Files.createTempDirectory(parent, ownPrefix());
    FileChannel owner = null;
    try {
      // Locked before it has its name, so that no sweeper finds it unlocked.
      Path unnamed = root.resolve(OWNER_FILE + ".new");
      owner = FileChannel.open(unnamed, CREATE_NEW, WRITE);
      owner.lock();
      Files.move(unnamed, root.resolve(OWNER_FILE));
      sweepBeside(root);
      return new DriverDirectory(root, owner);
    } catch (IOException e) {
      delete(root);
      if (owner != null) {
        owner.close();
      }
      throw e;
    }
  }

  /** Returns where the driver is to keep its files. */
  Path path() {
    return root.resolve("driver");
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

  void close() {
    try (owner) {
      try {
        sweepBeside(root);
      } finally {
        delete(root);
      }
    } catch (IOException e) {
      LOG.log(Level.WARNING, "cannot remove " + root, e);
    }
  }

  private void unlink(String name) {
    try {
      Files.deleteIfExists(path().resolve(name));
    } catch (IOException e) {
      LOG.log(Level.DEBUG, "a mapped file stays until the driver closes", e);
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
          // Closing a file drops this process's own locks on it, so those are not probed.
          if (!directory.getFileName().toString().startsWith(ownPrefix())
              && Files.isDirectory(directory, NOFOLLOW_LINKS)
              && Files.getOwner(directory, NOFOLLOW_LINKS).equals(user)
              && isAbandoned(directory)) {
            delete(directory);
          }
        } catch (IOException | OverlappingFileLockException e) {
          LOG.log(Level.DEBUG, "another rank is sweeping " + directory, e);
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
