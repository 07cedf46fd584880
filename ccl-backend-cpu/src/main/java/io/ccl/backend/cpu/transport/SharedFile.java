package io.ccl.backend.cpu.transport;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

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
 * Files that hold shared memory. One that is unlinked as it is made cannot outlive its processes,
 * however they die; on Linux, peers still reach it through its owner's descriptor.
 */
final class SharedFile {
  private static final int ZEROS_BYTES = 256 << 10;

  private SharedFile() {}

  /** Makes a file that only this user can open. */
  static FileChannel create(Path file, boolean unlinked) throws IOException {
    Set<OpenOption> options =
        unlinked
            ? Set.of(CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE)
            : Set.of(CREATE_NEW, READ, WRITE);
    return file.getFileSystem().supportedFileAttributeViews().contains("posix")
        ? FileChannel.open(
            file,
            options,
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))
        : FileChannel.open(file, options);
  }

  /**
   * Claims pages now, when lack of room is an exception: through a mapping it is a fatal signal.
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

  /** Returns this process's descriptor for an open file, looking at none that is known. */
  static OptionalInt descriptor(String name, Set<Integer> known) {
    String[] numbers = new File("/proc/self/fd").list();
    for (int i = numbers == null ? -1 : numbers.length - 1; numbers != null && i >= 0; i--) {
      int number = Integer.parseInt(numbers[i]);
      if (!known.contains(number) && names(Path.of("/proc/self/fd", numbers[i]), name)) {
        return OptionalInt.of(number);
      }
    }
    return OptionalInt.empty();
  }

  /** Opens another process's file, if its descriptor is still that of the file of this name. */
  static FileChannel open(long pid, int descriptor, String name, OpenOption... options)
      throws IOException {
    Path link = Path.of("/proc", Long.toString(pid), "fd", Integer.toString(descriptor));
    if (names(link, name)) {
      FileChannel file = FileChannel.open(link, options);
      // Names are never reused, so the descriptor meant this file between the two looks.
      if (names(link, name)) {
        return file;
      }
      file.close();
    }
    throw new NoSuchFileException(link.toString());
  }

  private static boolean names(Path link, String name) {
    try {
      return Files.readSymbolicLink(link).toString().endsWith("/" + name + " (deleted)");
    } catch (IOException | UnsupportedOperationException e) {
      return false;
    }
  }
}
