package io.ccl.cli.launch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OutputTest {
  private final ByteArrayOutputStream seen = new ByteArrayOutputStream();
  private final List<Throwable> failures = new CopyOnWriteArrayList<>();
  private final Console console = new Console(Channels.newChannel(seen), failures::add);

  @Test
  void linesThatArriveInPiecesAreNeverMixed() throws Exception {
    List<OutputRelay> relays = new ArrayList<>();
    List<String> expected = new ArrayList<>();
    for (int rank = 0; rank < 4; rank++) {
      List<String> lines = IntStream.range(0, 500).mapToObj(i -> "line " + i).toList();
      relays.add(relay(rank, String.join("\n", lines), 1 + 2 * rank));
      for (String line : lines) {
        expected.add("[" + rank + "] " + line);
      }
    }
    for (OutputRelay relay : relays) {
      relay.finish();
    }
    assertEquals(
        expected.stream().sorted().toList(), seen.toString(ISO_8859_1).lines().sorted().toList());
  }

  @Test
  void bytesPassUnchangedAndEveryRedrawHasItsPrefix() throws Exception {
    String huge = "x".repeat(200_000);
    String noise = "WARNING: Using incubator modules: jdk.incubator.vector\n";
    relay(3, noise + "\u00ff\0\r\n\r10%\r20%\n\n" + huge + "\nsaid " + noise, 1000).finish();
    assertEquals(
        "[3] \u00ff\0\r\n\r[3] 10%\r[3] 20%\n[3] \n[3] " + huge + "\n[3] said " + noise,
        seen.toString(ISO_8859_1));
  }

  @Test
  void aLineThatIsNeverFinishedDelaysOthersButDoesNotStopThem() throws Exception {
    Console.Writer asking = console.writer("[0] ");
    asking.write("name? ".getBytes(ISO_8859_1), 0, 6);
    relay(1, "other\n", 100).finish();
    asking.write("ok\n".getBytes(ISO_8859_1), 0, 3);
    assertEquals("[0] name? \n[1] other\n[0] ok\n", seen.toString(ISO_8859_1));
  }

  @Test
  void aRelayThatFailsPassesOnWhatItHasAndReportsTheRest() throws Exception {
    Error failure = new OutOfMemoryError("simulated");
    List<String> events = new CopyOnWriteArrayList<>();
    InputStream failing =
        new ByteArrayInputStream("whole\npart".getBytes(ISO_8859_1)) {
          @Override
          public synchronized int available() {
            throw failure;
          }

          @Override
          public void close() {
            events.add("closed");
          }
        };
    OutputRelay.start(failing, console.writer("[0] "), failures::add).finish();
    assertEquals("[0] whole\n[0] part\n", seen.toString(ISO_8859_1));
    assertEquals(List.of(failure), failures);
    assertEquals(List.of("closed"), events);
  }

  private OutputRelay relay(int rank, String text, int bytesARead) {
    ByteArrayInputStream source =
        new ByteArrayInputStream(text.getBytes(ISO_8859_1)) {
          @Override
          public synchronized int read(byte[] into, int from, int length) {
            return super.read(into, from, Math.min(length, bytesARead));
          }
        };
    return OutputRelay.start(source, console.writer("[" + rank + "] "), failures::add);
  }
}
