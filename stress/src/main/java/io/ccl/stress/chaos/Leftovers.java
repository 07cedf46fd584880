package io.ccl.stress.chaos;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Finds what a finished job still holds. The folders are mounts that only this run can see. */
final class Leftovers {
  static final Path TEMPORARY = Path.of("/run/tmp");

  private static final Path SHARED_MEMORY = Path.of("/dev/shm");
  private static final Duration STEP = Duration.ofMillis(50);
  private static final int MOST_STEPS = 200;

  private Leftovers() {}

  /** Throws a finding unless, within 10 s, no file is left and no worker holds anything. */
  static void check(List<Worker> workers) {
    List<String> left = find(workers);
    for (int step = 0; step < MOST_STEPS && !left.isEmpty(); step++) {
      Shell.sleep(STEP);
      left = find(workers);
    }
    Finding.require(left.isEmpty(), "left behind: " + left);
  }

  /** Creates the folders and empties them, so that a leftover file is reported only once. */
  static void clear() {
    try {
      Files.createDirectories(TEMPORARY);
      for (Path file : files()) {
        Files.deleteIfExists(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<String> find(List<Worker> workers) {
    List<String> left = new ArrayList<>();
    try {
      files().forEach(file -> left.add(file.toString()));
      for (Worker worker : workers) {
        if (!worker.wasKilled()) {
          for (String held : heldBy(Path.of("/proc/" + worker.pid()))) {
            left.add("rank " + workers.indexOf(worker) + " holds " + held);
          }
        }
      }
    } catch (NoSuchFileException | UncheckedIOException vanishedMeanwhile) {
      left.add(vanishedMeanwhile.toString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return left;
  }

  /**
   * Returns mappings, open files, selectors and Internet sockets, of which an idle JVM has none.
   */
  private static List<String> heldBy(Path process) throws IOException {
    List<String> held = new ArrayList<>();
    Files.readAllLines(process.resolve("maps")).stream()
        .filter(Leftovers::isOurs)
        .forEach(held::add);
    List<String> sockets = new ArrayList<>();
    for (String protocol : List.of("tcp", "tcp6", "udp", "udp6")) {
      Path table = process.resolve("net").resolve(protocol);
      if (Files.exists(table)) {
        for (String row : Files.readAllLines(table)) {
          sockets.add("socket:[" + row.strip().split("\\s+", -1)[9] + "]");
        }
      }
    }
    try (Stream<Path> descriptors = Files.list(process.resolve("fd"))) {
      for (Path descriptor : descriptors.toList()) {
        String target = Files.readSymbolicLink(descriptor).toString();
        if (isOurs(target) || sockets.contains(target) || target.startsWith("anon_inode")) {
          held.add(target);
        }
      }
    }
    return held;
  }

  private static boolean isOurs(String text) {
    return text.contains(SHARED_MEMORY + "/") || text.contains(TEMPORARY + "/");
  }

  private static List<Path> files() throws IOException {
    List<Path> files = new ArrayList<>();
    for (Path folder : List.of(SHARED_MEMORY, TEMPORARY)) {
      try (Stream<Path> tree = Files.walk(folder)) {
        tree.skip(1).sorted(Comparator.reverseOrder()).forEach(files::add);
      }
    }
    return files;
  }
}
