package io.ccl.cli.releases;

import static io.ccl.cli.Cli.assertHas;
import static io.ccl.cli.releases.StoredJson.STORED;
import static io.ccl.cli.releases.StoredJson.assertKeeps;
import static io.ccl.cli.releases.StoredJson.read;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.ccl.cli.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The stored traces are those that {@link TracedJob} wrote on release 1.0.0. */
class ReleasedTraceTest {
  private static final Path TRACES = STORED.resolve("traces");
  private static final Set<String> VARYING =
      Set.of(
          "job",
          "communicator",
          "host",
          "pid",
          "writtenAt",
          "message",
          "stamp",
          "start",
          "duration");

  @TempDir Path home;

  @Test
  void storedTracesGiveTheSameVerdictsAndTimeline() throws IOException {
    Path timeline = home.resolve("timeline.json");
    assertHas(
        Cli.here("trace", TRACES.resolve("failed"), TRACES.resolve("child"), "--timeline", timeline)
            .expect(0)
            .out(),
        "call 5 is allReduce(1000 float32, SUM) on ranks 0, 2",
        "allReduce(998 float32, SUM) on rank 1");
    assertKeeps(read(STORED.resolve("timeline.json")), read(timeline), Set.of());
    assertHas(
        Cli.here("trace", TRACES.resolve("healthy")).expect(0).out(),
        "finished call 4, allReduceCompressed(100 float32, AVG, topK(0.1))",
        "No disagreement");
  }

  @Test
  void newTracesHaveTheStoredFieldsWithTheSameMeanings() throws IOException {
    Instant before = Instant.now();
    TracedJob.main(new String[] {home.toString()});
    Instant after = Instant.now();
    for (int rank = 0; rank < 3; rank++) {
      compare("child", rank, before, after);
      compare("healthy", rank, before, after);
    }
    compare("failed", 1, before, after); // The mismatch may reach another rank before its call.
  }

  private void compare(String folder, int rank, Instant before, Instant after) throws IOException {
    Path file = find(home.resolve(folder), rank);
    JsonNode trace = read(file);
    assertKeeps(read(find(TRACES.resolve(folder), rank)), trace, VARYING);
    String job = trace.get("job").asText();
    String communicator = trace.get("communicator").asText();
    assertEquals(
        "ccl-trace-%s-%s-rank%d.json".formatted(job, communicator, rank),
        file.getFileName().toString());
    assertEquals(!folder.equals("child"), job.equals(communicator));
    assertEquals(ProcessHandle.current().pid(), trace.get("pid").asLong());
    long writtenAt = trace.get("writtenAt").asLong();
    assertBetween(before, writtenAt, after);
    for (JsonNode call : trace.get("calls")) {
      assertTrue(call.get("stamp").asText().matches("[0-9a-f]{16}"), call::toString);
      long start = call.get("start").asLong();
      assertBetween(before, start, after);
      if (!call.get("ended").asBoolean()) {
        assertEquals(writtenAt, start + call.get("duration").asLong());
      }
    }
  }

  /** The margin allows for a clock adjustment. A wrong unit or epoch would be far outside it. */
  private static void assertBetween(Instant before, long epochNanos, Instant after) {
    Instant time = Instant.EPOCH.plusNanos(epochNanos);
    assertTrue(
        time.isAfter(before.minus(1, ChronoUnit.DAYS))
            && time.isBefore(after.plus(1, ChronoUnit.DAYS)),
        time::toString);
  }

  private static Path find(Path folder, int rank) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .filter(file -> file.toString().endsWith("-rank" + rank + ".json"))
          .findAny()
          .orElseThrow();
    }
  }
}
