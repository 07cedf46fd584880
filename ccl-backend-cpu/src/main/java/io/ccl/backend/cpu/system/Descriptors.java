package io.ccl.backend.cpu.system;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Queries about this process's file descriptors. */
public final class Descriptors {
  private static final File NULL_DEVICE = new File("/dev/null");
  private static final Pattern LIMIT = Pattern.compile("Max open files +(\\d{1,18})");

  private Descriptors() {}

  /** Returns whether a file failed to open because no descriptor was free. */
  public static boolean isShortage(IOException failure) {
    if (failure instanceof NoSuchFileException || failure instanceof AccessDeniedException) {
      return false;
    }
    // The message may be in another language, so also try to open a file.
    return String.valueOf(failure.getMessage()).contains("Too many open files") || areUsedUp();
  }

  /** Returns whether no file can be opened at this moment. */
  public static boolean areUsedUp() {
    try {
      new FileInputStream(NULL_DEVICE).close();
      return false;
    } catch (IOException e) {
      return NULL_DEVICE.canRead();
    }
  }

  /** Returns this process's limit on open files. It needs Linux's {@code /proc}. */
  public static long limit() throws IOException {
    try (FileInputStream limits = new FileInputStream("/proc/self/limits")) {
      Matcher row = LIMIT.matcher(new String(limits.readAllBytes(), StandardCharsets.ISO_8859_1));
      return row.find() ? Long.parseLong(row.group(1)) : Long.MAX_VALUE;
    }
  }
}
