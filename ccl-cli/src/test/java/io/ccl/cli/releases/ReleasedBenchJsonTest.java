package io.ccl.cli.releases;

import static io.ccl.cli.releases.StoredJson.STORED;
import static io.ccl.cli.releases.StoredJson.assertKeeps;
import static io.ccl.cli.releases.StoredJson.read;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import io.ccl.cli.Cli;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The stored files are those that release 1.0.0 wrote for the same command lines. */
class ReleasedBenchJsonTest {
  private static final Set<String> VARYING =
      Set.of(
          "ccl",
          "java",
          "system",
          "processors",
          "timeUs",
          "algbwGBps",
          "busbwGBps",
          "p50Us",
          "p99Us",
          "allocatedBytesPerCall",
          "algorithm");

  @TempDir Path home;

  @ParameterizedTest
  @CsvSource({
    "bench.json, reduce -np 2 -b 8 -e 64 -n 2 -w 1 --batches 3",
    "bench-barrier.json, barrier -np 2 -n 2 -w 1 -c 0 --no-percentiles"
  })
  void newResultsHaveTheStoredFieldsInTheSameUnits(String file, String arguments) throws Exception {
    String command = "bench " + arguments + " --json " + file + " -J-XX:TieredStopAtLevel=1";
    new Cli(home).run((Object[]) command.split(" ", -1)).expect(0);
    JsonNode results = read(home.resolve(file));
    assertKeeps(read(STORED.resolve(file)), results, VARYING);
    for (JsonNode row : results.get("rows")) {
      JsonNode figures = row.get("inPlace");
      double bytes = row.get("bytes").asDouble();
      double micros = figures.get("timeUs").asDouble();
      assertEquals(bytes, figures.get("algbwGBps").asDouble() * micros * 1e3, 1e-6);
    }
  }
}
