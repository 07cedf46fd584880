package io.ccl.cli.trace;

import static io.ccl.cli.Cli.assertHas;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.cli.Cli;
import io.ccl.cli.support.UsageException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TraceTest {
  @TempDir Path folder;

  @Test
  void aRealMismatchIsTracedToItsCall() {
    CclOptions options = CclOptions.builder().traceDir(folder).build();
    assertThrows(
        MismatchException.class,
        () ->
            Ccl.run(
                2,
                options,
                world -> {
                  world.barrier();
                  world.allReduce(new float[1000 - 2 * world.rank()], ReduceOp.SUM);
                }));
    assertHas(
        trace(),
        "failed with MismatchException",
        "First disagreement: call 2 is allReduce(1000 float32, SUM) on rank 0 but allReduce(998"
            + " float32, SUM) on rank 1.");
  }

  @Test
  void theRankThatOthersWaitForIsNamedFromTheLatestDumps() throws Exception {
    write(dump(0, 20, false, 1, 1, 1), dump(1, 20, true, 1, 1), dump(2, 20, false, 1, 1, 1));
    write(dump(0, 10, true, 1));
    assertHas(
        trace(),
        "ranks 0, 2: was in call 3",
        "Straggler: rank 1 (host h1, pid 101) did not reach call 3, barrier().");
  }

  @Test
  void aRankWithNoDumpIsSuspected() throws Exception {
    write(dump(1, 1, false, 1), dump(2, 1, false, 1));
    assertHas(trace(), "ranks 1-2: was in call 1", "Straggler: probably rank 0, with no dump");
  }

  @Test
  void aRenamedDumpIsReadOrNamed() throws Exception {
    Files.writeString(folder.resolve("ccl-trace-a.json"), dump(0, 1, true, 1));
    Files.writeString(folder.resolve("CCL-TRACE-B.JSON"), dump(1, 1, true, 1));
    Files.writeString(folder.resolve("node2-ccl-trace-c (1).Json"), dump(2, 1, true, 1));
    Files.writeString(folder.resolve("._ccl-trace-a.json"), "metadata");
    Files.writeString(folder.resolve("ccl-trace-d.json.gz"), "packed");
    Cli.Outcome outcome = Cli.here("trace", folder).expect(0);
    assertHas(outcome.out(), "ranks 0-2: ");
    assertHas(outcome.err(), "ccl-trace-d.json.gz is skipped");
    assertEquals(1, outcome.err().lines().count());
  }

  @Test
  void aMismatchOutweighsMissingDumps() throws Exception {
    write(
        dump(1, 1, false, 1).replace("null", "{\"type\":\"MismatchException\",\"message\":\"m\"}"));
    assertHas(trace(), "The ranks disagreed");
  }

  @Test
  void aSlowRankIsTheOneThatNeverWaits() throws Exception {
    write(dump(0, 1, true, 90, 80), dump(1, 1, true, 95, 85), dump(2, 1, true, 90, 70));
    assertHas(trace(), "No disagreement and no straggler.");
    write(dump(2, 2, true, 0, 1));
    assertHas(trace(), "Straggler: rank 2 (host h2, pid 102) spent 0.001 s in calls 1 to 2");
  }

  @Test
  void theTimelineHasASliceForEachCallAndSparesTheDumps() throws Exception {
    write(dump(0, 1, true, 2, 3), dump(1, 1, false, 4));
    Path timeline = folder.resolve("timeline.json");
    Cli.here("trace", folder, "--timeline", timeline).expect(0);
    List<String> slices = new ArrayList<>();
    for (JsonNode event : new ObjectMapper().readTree(timeline.toFile()).get("traceEvents")) {
      if (event.get("ph").asText().equals("X")) {
        slices.add(
            event.get("name").asText() + " " + event.get("ts").asLong() + " " + event.get("dur"));
      }
    }
    assertEquals(
        List.of("barrier 0 2000.0", "barrier 1000000 3000.0", "barrier (unfinished) 0 4000.0"),
        slices);
    Path dump = write(dump(2, 1, true));
    Cli.here("trace", folder, "--timeline", dump).expectRefusal("would overwrite");
  }

  @Test
  void aDamagedDumpIsReportedAndTheOthersAreStillUsed() throws Exception {
    write(dump(0, 1, false, 1));
    Path cut = write(dump(1, 1, true, 1).substring(0, 150));
    Cli.Outcome outcome = Cli.here("trace", folder).expect(2);
    assertHas(outcome.err(), cut + " is cut short");
    assertHas(outcome.out(), "rank 0: was in call 1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "version":1   | "version":2        | has version 2
          ccl-trace     | ccl-bench          | is not a ccl trace
          "rank":1      | "rank":3           | "rank" must be a whole number from 0 to 2
          "number":2    | "number":4         | "number" must be one more
          "size":3      | "size":1e99        | "size" must be
          "ended":true  | "ended":"yes"      | "ended" must be
          "pid":101     | "pid":1,"pid":2    | is cut short or damaged
          """)
  void aWrongValueIsNamed(String good, String bad, String answer) throws Exception {
    Cli.here("trace", write(dump(1, 1, true, 1, 1).replace(good, bad))).expectRefusal(answer);
  }

  @Test
  void aDumpSurvivesEditorsButNotTruncation() {
    String text = dump(1, 1, true, 1, 1);
    DumpReader reader = new DumpReader();
    Dump expected = reader.read(text.getBytes(UTF_8));
    assertEquals(expected, reader.read(("\ufeff" + text.replace(",", ",\r\n")).getBytes(UTF_8)));
    assertEquals(expected, reader.read(text.replace("{", "{\"new\":[1],").getBytes(UTF_16)));
    for (int length = 0; length < text.length(); length++) {
      byte[] cut = Arrays.copyOf(text.getBytes(UTF_8), length);
      assertThrows(UsageException.class, () -> reader.read(cut));
    }
  }

  @Test
  void mutatedDumpsAreRefusedOrDiagnosedInPlainText() throws Exception {
    String hostile = dump(0, 1, true, 1).replace("h0", "\\u001b[2J\\n");
    byte[] pair = (hostile + "\0" + dump(1, 1, false, 1, 1)).getBytes(UTF_8);
    Random random = new Random(7);
    for (int i = 0; i < 1000; i++) {
      byte[] input = pair.clone();
      input[random.nextInt(input.length)] =
          (byte) (i % 2 == 0 ? '0' + i / 2 % 10 : random.nextInt());
      TraceFuzzer.fuzzerTestOneInput(input);
    }
  }

  /** Returns the dump of one rank of three, whose barriers took so many milliseconds. */
  private static String dump(int rank, long writtenAt, boolean ended, long... millis) {
    StringJoiner calls = new StringJoiner(",");
    for (int i = 0; i < millis.length; i++) {
      calls.add(
          """
          {"number":%d,"operation":"barrier","type":"","op":"","count":-1,"root":-1,"detail":"",\
          "stamp":"%016x","start":%d,"duration":%d,"ended":%b}\
          """
              .formatted(
                  i + 1,
                  i,
                  1_798_191_853_000_000_001L + i * 1_000_000_000L,
                  millis[i] * 1_000_000,
                  ended || i < millis.length - 1));
    }
    return """
    {"format":"ccl-trace","version":1,"job":"j","communicator":"j","jobRank":%1$d,"rank":%1$d,\
    "size":3,"host":"h%1$d","pid":10%1$d,"writtenAt":%2$d,"failure":null,"calls":[%3$s]}\
    """
        .formatted(rank, writtenAt, calls);
  }

  private Path write(String... dumps) throws Exception {
    Path last = null;
    for (String dump : dumps) {
      last = Files.writeString(Files.createTempFile(folder, "ccl-trace-", ".json"), dump);
    }
    return last;
  }

  private String trace() {
    return Cli.here("trace", folder).expect(0).out();
  }
}
