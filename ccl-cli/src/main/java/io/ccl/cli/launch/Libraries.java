package io.ccl.cli.launch;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** The jars that this command line runs on, which it passes on to ranks. */
public final class Libraries {
  private Libraries() {}

  /** Returns all of them, for ranks that run a part of the command line. */
  public static List<Path> all() {
    List<Path> all = new ArrayList<>(split(System.getProperty("jdk.module.path", "")));
    all.addAll(split(System.getProperty("java.class.path", "")));
    return all;
  }

  /** Returns the API and the backends, without what only the command line needs. */
  public static List<Path> forPrograms() {
    List<Path> libraries = all();
    libraries.removeIf(
        jar -> named(jar, "ccl-cli") || named(jar, "picocli") || named(jar, "jackson"));
    return libraries;
  }

  /** Returns the entries of a class or module path. */
  public static List<Path> split(String path) {
    List<Path> entries = new ArrayList<>();
    for (String entry : path.split(File.pathSeparator, -1)) {
      if (!entry.isEmpty()) {
        entries.add(Path.of(entry));
      }
    }
    return entries;
  }

  /** Returns entries as a class or module path. */
  public static String join(List<Path> entries) {
    StringJoiner path = new StringJoiner(File.pathSeparator);
    for (Path entry : entries) {
      path.add(entry.toString());
    }
    return path.toString();
  }

  private static boolean named(Path jar, String artifact) {
    return String.valueOf(jar.getFileName()).startsWith(artifact + "-");
  }
}
