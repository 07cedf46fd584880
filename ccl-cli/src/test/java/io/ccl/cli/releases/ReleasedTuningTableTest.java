package io.ccl.cli.releases;

import static io.ccl.cli.releases.StoredJson.STORED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.cli.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The stored table is from release 1.0.0: {@code ccl tune -np 3 -b 64 -e 32K --rounds 1}. */
class ReleasedTuningTableTest {
  private static final Path TABLE = STORED.resolve("tuning.txt");
  private static final int RANKS = 3;

  @TempDir Path home;

  private record Row(String collective, int ranks, int maxBytes, String algorithm) {}

  @Test
  void everyStoredRowDecidesAtBothEndsOfItsSizes() throws IOException {
    List<Row> rows = rows(TABLE);
    assertEquals(35, rows.size());
    Ccl.run(
        RANKS,
        CclOptions.builder()
            .backend("cpu")
            .timeout(Duration.ofMinutes(1))
            .tuningFile(TABLE)
            .build(),
        world -> {
          Map<String, Integer> covered = new HashMap<>();
          for (Row row : rows) {
            int most = row.maxBytes / Float.BYTES;
            int least = covered.getOrDefault(row.collective, 0) + 1;
            assertEquals(row.algorithm, algorithm(world, row.collective, least), row::toString);
            assertEquals(row.algorithm, algorithm(world, row.collective, most), row::toString);
            covered.put(row.collective, most);
          }
        });
  }

  @Test
  void aNewTableHasTheStoredHeaderAndColumns() throws Exception {
    String command = "tune reduce_scatter -np 3 -b 32K -e 32K --rounds 1 -J-XX:TieredStopAtLevel=1";
    new Cli(home).run((Object[]) command.split(" ", -1)).expect(0);
    Path table = home.resolve("ccl-tuning.txt");
    assertEquals(Files.readAllLines(TABLE).getFirst(), Files.readAllLines(table).getFirst());
    Row stored =
        rows(TABLE).stream()
            .filter(row -> row.collective.equals("reduce_scatter"))
            .toList()
            .getLast();
    List<Row> rows = rows(table);
    assertEquals(
        List.of(new Row(stored.collective, RANKS, stored.maxBytes, rows.getFirst().algorithm)),
        rows);
  }

  private static List<Row> rows(Path table) throws IOException {
    return Files.readAllLines(table).stream()
        .skip(1)
        .filter(line -> !line.startsWith("#"))
        .map(line -> row(line.split(" +", -1)))
        .toList();
  }

  private static Row row(String[] fields) {
    assertEquals(4, fields.length, () -> String.join(" ", fields));
    return new Row(fields[0], Integer.parseInt(fields[1]), Integer.parseInt(fields[2]), fields[3]);
  }

  /** Makes a call with so many floats in a block, and returns the algorithm that ran. */
  private static String algorithm(Communicator world, String collective, int count) {
    DeviceBuffer<Float> block = DeviceBuffer.wrap(new float[count]);
    DeviceBuffer<Float> all = DeviceBuffer.wrap(new float[RANKS * count]);
    switch (collective) {
      case "all_reduce" -> world.allReduce(block, ReduceOp.SUM);
      case "broadcast" -> world.broadcast(block, 0);
      case "reduce" -> world.reduce(block, ReduceOp.SUM, 0);
      case "all_gather" -> world.allGather(block, all);
      case "reduce_scatter" -> world.reduceScatter(all, block, ReduceOp.SUM);
      case "all_to_all" -> world.allToAll(all, DeviceBuffer.wrap(new float[RANKS * count]));
      case "gather" -> world.gather(block, all, 0);
      case "scatter" -> world.scatter(all, block, 0);
      case "scan" -> world.scan(block, ReduceOp.SUM);
      case "exclusive_scan" -> world.exclusiveScan(block, ReduceOp.SUM);
      case "barrier" -> world.barrier();
      default -> throw new AssertionError(collective);
    }
    return world.lastStats().algorithm();
  }
}
