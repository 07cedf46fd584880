package io.ccl.testkit.world;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * The numbers of threads, file descriptors and shared mappings in this process. The last two are 0
 * where there is no {@code /proc}.
 */
record ProcessResources(long threads, long descriptors, long mappings) {
  private static final Path SELF = Path.of("/proc/self");

  static ProcessResources now() {
    long threads = Thread.getAllStackTraces().size();
    if (!Files.isDirectory(SELF)) {
      return new ProcessResources(threads, 0, 0);
    }
    try (Stream<Path> descriptors = Files.list(SELF.resolve("fd"));
        Stream<String> mappings = Files.lines(SELF.resolve("maps"), StandardCharsets.ISO_8859_1)) {
      return new ProcessResources(
          threads, descriptors.count(), mappings.filter(ProcessResources::isShared).count());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the most that any of the three has grown. */
  long growthSince(ProcessResources before) {
    return Math.max(
        threads - before.threads,
        Math.max(descriptors - before.descriptors, mappings - before.mappings));
  }

  /**
   * Only shared mappings count: the JVM adds and removes private ones for its heap, stacks and
   * libraries.
   */
  private static boolean isShared(String mapping) {
    return mapping.charAt(mapping.indexOf(' ') + 4) == 's';
  }
}
