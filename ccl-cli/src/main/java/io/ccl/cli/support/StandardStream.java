package io.ccl.cli.support;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** This process's output streams, without {@code PrintStream}, which hides why a write failed. */
@SuppressWarnings("ImmutableEnumChecker")
public enum StandardStream {
  OUTPUT("standard output", FileDescriptor.out, "/dev/stdout"),
  ERROR("standard error", FileDescriptor.err, "/dev/stderr");

  // S_IFMT, S_IFIFO and S_IFSOCK of stat(2).
  private static final int TYPE = 0xf000;
  private static final int PIPE = 0x1000;
  private static final int SOCKET = 0xc000;

  private final String label;
  private final FileDescriptor descriptor;
  private final Path file;

  StandardStream(String label, FileDescriptor descriptor, String file) {
    this.label = label;
    this.descriptor = descriptor;
    this.file = Path.of(file);
  }

  /** Returns whether both go to the same place, as after {@code 2>&1}. */
  public static boolean areOne() {
    try {
      return Files.isSameFile(OUTPUT.file, ERROR.file);
    } catch (IOException unknown) {
      return false;
    }
  }

  /** Returns a channel to it, which must not be closed. */
  public WritableByteChannel channel() {
    return new FileOutputStream(descriptor).getChannel();
  }

  /**
   * Returns whether another program reads it. A write then fails only if that program has stopped
   * reading, as {@code head} does, which is no failure of this one.
   */
  public boolean isPipe() {
    try {
      int type = (Integer) Files.getAttribute(file, "unix:mode") & TYPE;
      return type == PIPE || type == SOCKET;
    } catch (IOException | UnsupportedOperationException unknown) {
      return false;
    }
  }

  @Override
  public String toString() {
    return label;
  }
}
