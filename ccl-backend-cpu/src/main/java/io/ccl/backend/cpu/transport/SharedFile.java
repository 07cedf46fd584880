package io.ccl.backend.cpu.transport;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.ccl.backend.cpu.system.Descriptors;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Files that hold shared memory. A file that is unlinked as it is created cannot outlive the
 * processes that use it, however they die. On Linux, peers can still open it through {@code
 * /proc/PID/fd}.
 */
final class SharedFile {
  private static final int ZEROS_BYTES = 256 << 10;

  private SharedFile() {}

  /**
   * Makes a file that only this user can open.
   *
   * @param unlinked false if peers are to open it by name, while the channel is open
   */
  static FileChannel create(Path file, boolean unlinked) throws IOException {
    if (!file.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      // Windows refuses to delete a mapped file. Opened like this, it keeps its name while it is
      // open, and the system removes it after its last user, however that one ends.
      return FileChannel.open(file, CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
    }
    Set<OpenOption> options =
        unlinked
            ? Set.of(CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE)
            : Set.of(CREATE_NEW, READ, WRITE);
    return FileChannel.open(
        file,
        options,
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }

  /**
   * Allocates the file's pages by writing zeros. A full file system is then an exception here, and
   * not a SIGBUS on a later access to the mapping.
   */
  static void reserve(FileChannel file, long start, long length) throws IOException {
    ByteBuffer zeros = ByteBuffer.allocate((int) Math.min(length, ZEROS_BYTES));
    for (long done = 0; done < length; ) {
      done +=
          file.write(zeros.clear().limit((int) Math.min(length - done, ZEROS_BYTES)), start + done);
    }
  }

  static long freeBytes(Path directory) {
    return directory.toFile().getUsableSpace();
  }

  /** Lists this process's open descriptors. The list is empty if there is no {@code /proc}. */
  static String[] descriptors() throws IOException {
    String[] numbers = new File("/proc/self/fd").list();
    if (numbers == null && Descriptors.areUsedUp()) {
      throw new IOException("Too many open files");
    }
    return numbers == null ? new String[0] : numbers;
  }

  /**
   * Finds this process's descriptor for the unlinked file of this name, skipping those in {@code
   * known}.
   */
  static OptionalInt descriptor(String name, Set<Integer> known) throws IOException {
    String[] numbers = descriptors();
    for (int i = numbers.length - 1; i >= 0; i--) {
      int number = Integer.parseInt(numbers[i]);
      if (!known.contains(number) && refersTo(Path.of("/proc/self/fd", numbers[i]), name)) {
        return OptionalInt.of(number);
      }
    }
    return OptionalInt.empty();
  }

  /**
   * Opens another process's unlinked file, provided that the descriptor still refers to the file of
   * this name.
   */
  static FileChannel open(long pid, int descriptor, String name, OpenOption... options)
      throws IOException {
    Path link = Path.of("/proc", Long.toString(pid), "fd", Integer.toString(descriptor));
    if (refersTo(link, name)) {
      FileChannel file = FileChannel.open(link, options);
      // Names are never reused, so if both checks pass, the file opened between them is the right
      // one.
      if (refersTo(link, name)) {
        return file;
      }
      file.close();
    }
    throw new NoSuchFileException(link.toString());
  }

  private static boolean refersTo(Path link, String name) {
    try {
      return Files.readSymbolicLink(link).toString().endsWith("/" + name + " (deleted)");
    } catch (IOException | UnsupportedOperationException e) {
      return false;
    }
  }
}
