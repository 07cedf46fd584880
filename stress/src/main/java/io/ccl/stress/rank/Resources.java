package io.ccl.stress.rank;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;

/** Measures what this process holds. */
final class Resources {
  private Resources() {}

  /** Returns seconds, calls, KiB of live heap, KiB resident, threads, descriptors and mappings. */
  static String sample(Duration elapsed, long calls) throws IOException {
    System.gc();
    long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    Path self = Path.of("/proc/self");
    try (Stream<Path> descriptors = Files.list(self.resolve("fd"));
        Stream<String> status = Files.lines(self.resolve("status"));
        Stream<String> maps = Files.lines(self.resolve("maps"))) {
      return "%d %d %d %s %d %d %d"
          .formatted(
              elapsed.toSeconds(),
              calls,
              heap / 1024,
              status
                  .filter(line -> line.startsWith("VmRSS"))
                  .findAny()
                  .orElseThrow()
                  .replaceAll("\\D", ""),
              ManagementFactory.getThreadMXBean().getThreadCount(),
              descriptors.count(),
              maps.filter(line -> line.contains("/dev/shm/")).count());
    }
  }
}
