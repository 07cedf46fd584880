package io.ccl.cli.bench;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.ReduceOp;
import io.ccl.cli.Cli;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TuneTest {
  @TempDir Path home;

  @Test
  void aJobFollowsTheWinnersButNotGainsThatMayBeNoise() throws Exception {
    TuningResults contest = new TuningResults();
    long[] sizes = {16, 64, 1024, 16384};
    double[] ring = {0.5, 0.6, 0.95, 2};
    for (int i = 0; i < sizes.length; i++) {
      contest.record(BenchOperation.ALL_REDUCE, sizes[i], "direct", 1, true);
      contest.record(BenchOperation.ALL_REDUCE, sizes[i], "ring", ring[i], false);
      contest.record(BenchOperation.ALL_REDUCE, sizes[i], "ring", 9, false);
    }
    Path table = Files.writeString(home.resolve("table"), contest.table(2, "a\ncomment"));
    assertEquals(List.of("all_reduce 2 256 ring", "all_reduce 2 32768 direct"), rows(table));
    assertEquals("ring", algorithm(table, 64));
    assertEquals("direct", algorithm(table, 65));
  }

  @Test
  void aMeasuredTableLoads() throws Exception {
    String command = "tune all_reduce -b 64 -e 64 --rounds 1 -J-XX:TieredStopAtLevel=1";
    new Cli(home).run((Object[]) command.split(" ", -1)).expect(0);
    Path table = home.resolve("ccl-tuning.txt");
    assertEquals(List.of("all_reduce 2 128 " + algorithm(table, 16)), rows(table));
  }

  @Test
  void everyAlgorithmOfTheRuntimeCompetes() {
    CclOptions unknown = CclOptions.builder().algorithm("unknown").build();
    String complaint =
        assertThrows(IllegalArgumentException.class, () -> Ccl.run(1, unknown, _ -> {}))
            .getMessage();
    assertEquals(
        Set.of(complaint.replaceFirst(".*; use ", "").split(", ", -1)),
        Set.copyOf(TuneRank.ALGORITHMS));
  }

  private static List<String> rows(Path table) throws Exception {
    return Files.readAllLines(table).stream()
        .skip(1)
        .filter(line -> !line.startsWith("#"))
        .map(line -> line.replaceAll(" +", " "))
        .toList();
  }

  private static String algorithm(Path table, int floats) {
    String[] used = new String[2];
    Ccl.run(
        2,
        CclOptions.builder().tuningFile(table).build(),
        world -> {
          world.allReduce(new float[floats], ReduceOp.SUM);
          used[world.rank()] = world.lastStats().algorithm();
        });
    return used[0];
  }
}
