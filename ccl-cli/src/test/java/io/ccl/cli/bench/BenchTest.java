package io.ccl.cli.bench;

import static io.ccl.cli.Cli.assertHas;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ccl.Ccl;
import io.ccl.cli.Cli;
import io.ccl.cli.bench.Results.Figures;
import io.ccl.cli.bench.Results.Row;
import io.ccl.cli.bench.Results.Setup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BenchTest {
  @TempDir Path home;

  @Test
  void theTableTheJsonAndThePageTellTheSameStory() throws Exception {
    String command =
        "bench allGather -np 3 -b 100 -e 10K -f 10 -n 5 -w 2 -d half --memory array"
            + " --json r.json --html r.html -J-Duser.language=de -J-XX:TieredStopAtLevel=1";
    String table = new Cli(home).run((Object[]) command.split(" ", -1)).expect(0).out();
    List<String[]> lines =
        table
            .lines()
            .filter(line -> !line.startsWith("#"))
            .map(l -> l.strip().split(" +", -1))
            .toList();
    JsonNode json = new ObjectMapper().readTree(home.resolve("r.json").toFile());
    assertEquals("ccl-bench 1", json.get("format").asText() + " " + json.get("version"));
    assertEquals(List.of("96", "996", "9996"), lines.stream().map(cells -> cells[0]).toList());
    for (int i = 0; i < lines.size(); i++) {
      String[] cells = lines.get(i);
      JsonNode row = json.get("rows").get(i);
      JsonNode figures = row.get("inPlace");
      assertEquals(row.get("bytes").asLong(), 3 * 2 * Long.parseLong(cells[1]));
      double micros = figures.get("timeUs").asDouble();
      assertEquals(micros, Double.parseDouble(cells[9]), 0.051);
      double bandwidth = row.get("bytes").asLong() / micros / 1e3;
      assertEquals(bandwidth * 2 / 3, figures.get("busbwGBps").asDouble(), 1e-9);
      assertTrue(figures.get("p50Us").asDouble() <= figures.get("p99Us").asDouble());
      assertEquals(List.of("float16", "0", "0"), List.of(cells[2], cells[8], cells[12]));
      assertEquals(figures.get("algorithm").asText(), cells[16]);
      assertHas(Files.readString(home.resolve("r.html")), "<td>" + cells[9] + "</td>");
    }
    assertHas(table, "all_gather on 3 ranks", "Out of bounds values : 0 OK");
  }

  @Test
  void aCommandLineOfNcclTestsRuns() throws Exception {
    String command =
        "bench broadcast -b 8 -e 2M -f 1 -g 1 -t 1 -m 1 -a 1 -r all -n 2 -w 1 -c 1 -z 0 -G 0 -p 0"
            + " --batches 1 --json r.json --html r.html -J-ea -J-XX:TieredStopAtLevel=1";
    new Cli(home).run((Object[]) command.split(" ", -1)).expect(0);
    JsonNode json = new ObjectMapper().readTree(home.resolve("r.json").toFile());
    assertEquals(
        List.of("0 8", "0 1048584", "1 8", "1 1048584"),
        json.get("rows")
            .valueStream()
            .map(row -> row.get("root") + " " + row.get("bytes"))
            .toList());
    assertEquals("AVG", json.get("setup").get("average").asText());
    assertHas(Files.readString(home.resolve("r.html")), "root 0</h2>", "root 1</h2>", "all ranks'");
  }

  @Test
  void averagesAreNumberedAsInNcclTests() {
    Ccl.run(
        3,
        world -> {
          double own = List.of(4.0, 1.0, 10.0).get(world.rank());
          List<Double> reported =
              IntStream.range(0, 4)
                  .mapToObj(Average::numbered)
                  .map(
                      average ->
                          world.allReduce(average.contribution(world.rank(), own), average.op))
                  .toList();
          assertEquals(List.of(4.0, 5.0, 1.0, 10.0), reported);
        });
  }

  @Test
  void thePageStandsAloneKeepsNamesAsTextAndShowsWrongResults() {
    String name = "<script>x</script>";
    Setup setup =
        new Setup(
            "scan", 2, name, name, "array", true, false, false, 9, Average.MAX, "1", "25", name, 2);
    Figures figures = new Figures(1.5, 0, 0, 3L, null, null, 0, 1, 0, name);
    Results results =
        new Results(setup, List.of(new Row(8, 2, "float32", "sum", null, null, figures)));
    String page = HtmlReport.of(results);
    assertHas(page, "&lt;script&gt;x", "3 elements were wrong", "<polyline");
    for (String unwanted : List.of("<script", "http", "NaN", "Infinity")) {
      assertFalse(page.contains(unwanted), unwanted);
    }
    assertHas(Table.footer(results, true), "3 FAILED");
  }
}
