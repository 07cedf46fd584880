import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ObjectCodec;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** One rank of many-hosts. Its argument is when the first rank was started, in epoch millis. */
final class ManyHosts {
  private static final String ESTABLISHED = "01";

  private ManyHosts() {}

  public static void main(String[] arguments) throws IOException {
    long launched = Long.parseLong(arguments[0]);
    long inMain = System.currentTimeMillis() - launched;
    try (Communicator world = Ccl.join()) {
      long joined = System.currentTimeMillis() - launched;
      long atJoin = connections();
      ClusterJob.allReduce(world, 7);
      long reduced = System.currentTimeMillis() - launched;
      ClusterJob.allReduce(world, 100_001);
      long afterReducing = connections();
      ClusterJob.broadcast(world, world.size() - 1, 100_001);
      ClusterJob.passAround(world, 50_001);
      ClusterJob.allToAll(world, 2001);
      long afterAll = connections();
      report(world, "ms until main", inMain);
      report(world, "ms until joined", joined);
      report(world, "ms until the first all-reduce has ended", reduced);
      report(world, "connections once joined", atJoin);
      report(world, "connections after all-reduces", afterReducing);
      report(world, "connections after a broadcast, a message and an all-to-all", afterAll);
    }
  }

  private static void report(Communicator world, String what, long value) {
    List<Long> all =
        world.objects(ObjectCodec.strings()).allGather(Long.toString(value)).stream()
            .map(Long::valueOf)
            .toList();
    long most = world.allReduce(world.rank() == 0 ? 0 : value, ReduceOp.MAX);
    if (world.rank() == 0) {
      long median = all.stream().sorted().toList().get(all.size() / 2);
      System.out.printf(
          "%s: median %d, rank 0 %d, most of the others %d%n", what, median, value, most);
    }
  }

  /** Counts this process's established TCP connections. */
  private static long connections() throws IOException {
    Set<String> own = new HashSet<>();
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      for (Path descriptor : descriptors.toList()) {
        try {
          own.add(Files.readSymbolicLink(descriptor).toString());
        } catch (NoSuchFileException closedMeanwhile) {
          // It is no connection any more.
        }
      }
    }
    long count = 0;
    for (String table : List.of("tcp", "tcp6")) {
      count +=
          Files.readAllLines(Path.of("/proc/self/net", table)).stream()
              .map(line -> line.strip().split(" +", -1))
              .filter(row -> row[3].equals(ESTABLISHED) && own.contains("socket:[" + row[9] + "]"))
              .count();
    }
    return count;
  }
}
