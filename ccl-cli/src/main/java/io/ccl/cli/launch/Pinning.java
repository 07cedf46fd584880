package io.ccl.cli.launch;

import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Divides the CPUs that the launcher may use among its ranks, through Linux's taskset. */
final class Pinning {
  private static final String ALLOWED = "Cpus_allowed_list:";

  private Pinning() {}

  /** Returns each rank's {@code taskset} command prefix. */
  static List<List<String>> prefixes(int ranks) throws IOException {
    String taskset =
        Executables.find("taskset")
            .orElseThrow(
                () -> new UsageException("--pin needs Linux's taskset (util-linux) on the PATH"));
    List<Integer> cpus = new ArrayList<>();
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith(ALLOWED)) {
        cpus.addAll(parse(line.substring(ALLOWED.length())));
      }
    }
    // Hardware threads of one core go to one rank.
    cpus.sort(Comparator.comparingInt(Pinning::firstSibling));
    return shares(cpus, ranks).stream().map(share -> List.of(taskset, "-c", share)).toList();
  }

  static List<String> shares(List<Integer> cpus, int ranks) {
    UsageException.unless(
        ranks <= cpus.size(),
        "--pin needs a CPU for each of " + ranks + " ranks, but there are " + cpus.size());
    int each = cpus.size() / ranks;
    return IntStream.range(0, ranks)
        .mapToObj(rank -> cpus.subList(rank * each, (rank + 1) * each))
        .map(share -> share.stream().map(String::valueOf).collect(Collectors.joining(",")))
        .toList();
  }

  /** Reads a list such as {@code 0-3,8}. */
  static List<Integer> parse(String list) {
    List<Integer> cpus = new ArrayList<>();
    for (String range : list.strip().split(",", -1)) {
      String[] ends = range.split("-", -1);
      IntStream.rangeClosed(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
          .forEach(cpus::add);
    }
    return cpus;
  }

  private static int firstSibling(int cpu) {
    Path siblings = Path.of("/sys/devices/system/cpu/cpu" + cpu, "topology/thread_siblings_list");
    try {
      return parse(Files.readString(siblings)).getFirst();
    } catch (IOException hidden) {
      return cpu;
    }
  }
}
