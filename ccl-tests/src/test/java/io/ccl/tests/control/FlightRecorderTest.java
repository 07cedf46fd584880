package io.ccl.tests.control;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.ReduceOp;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Stall warnings, JFR events and trace files. */
class FlightRecorderTest {
  @TempDir Path directory;

  @Test
  void aStallIsLoggedOnceAndCallsAndStallsReachJfr() throws Exception {
    CompletableFuture<String> warning = new CompletableFuture<>();
    Logger logger = Logger.getLogger("io.ccl");
    logger.setFilter(record -> !warning.complete(record.getMessage()));
    Path file = directory.resolve("calls.jfr");
    try (Recording recording = new Recording()) {
      recording.enable("io.ccl.Call");
      recording.enable("io.ccl.Stall");
      recording.start();
      Ccl.run(
          2,
          CclOptions.builder().stallWarning(Duration.ofMillis(500)).build(),
          world -> {
            world.allReduce(new int[5], ReduceOp.MAX);
            if (world.rank() == 1) {
              warning.orTimeout(60, TimeUnit.SECONDS).join();
            }
            world.barrier();
          });
      recording.dump(file);
    } finally {
      logger.setFilter(null);
    }
    assertTrue(
        warning
            .get()
            .matches(
                "call 2, barrier: rank 0 has waited .* for rank 1: rank 1 \\(host .*\\) last made"
                    + " call 1, allReduce\\(5 int32, MAX\\)"),
        warning.get());
    List<RecordedEvent> events = RecordingFile.readAllEvents(file);
    assertEquals(
        List.of("rank 1"),
        named("io.ccl.Stall", events).stream().map(e -> e.getString("lateRanks")).toList());
    assertEquals(
        List.of("0 1 allReduce", "0 2 barrier", "1 1 allReduce", "1 2 barrier"),
        named("io.ccl.Call", events).stream()
            .map(e -> e.getInt("rank") + " " + e.getLong("number") + " " + e.getString("operation"))
            .sorted()
            .toList());
  }

  @Test
  void aTraceKeepsTheLatestCallsAndEscapesItsText() throws Exception {
    Path[] files = new Path[2];
    Ccl.run(
        1,
        world -> {
          for (int count = 1; count <= 1500; count++) {
            world.allReduce(new int[count], ReduceOp.SUM);
          }
          files[0] = world.dumpTrace(directory.resolve("new"));
          world.abort("say \"\u00e9\"");
          files[1] = world.dumpTrace(directory.resolve("new"));
          assertThrows(CclException.class, () -> world.dumpTrace(files[0]));
        });
    assertNotEquals(files[0], files[1]);
    List<String> lines = Files.readAllLines(files[0]);
    assertTrue(lines.getFirst().startsWith("{\"format\":\"ccl-trace\",\"version\":1,"));
    assertEquals(1 + 1023, lines.size());
    assertTrue(lines.getLast().matches(".*\"number\":1500,.*\"count\":1500,.*\"ended\":true}]}"));
    assertTrue(Files.readString(files[1]).contains("say \\u0022\\u00e9\\u0022"));
  }

  private static List<RecordedEvent> named(String name, List<RecordedEvent> events) {
    return events.stream().filter(event -> event.getEventType().getName().equals(name)).toList();
  }
}
