package io.ccl.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;

/** One of the launcher's output streams, which ranks share a line at a time. */
final class Console {
  static final int LAUNCHER = -1;
  private static final int NOBODY = -2;

  private final PrintStream stream;
  private final boolean prefixed;
  private final ByteArrayOutputStream batch = new ByteArrayOutputStream();
  private int lineOwner = NOBODY;
  private boolean afterReturn;

  Console(PrintStream stream, boolean prefixed) {
    this.stream = stream;
    this.prefixed = prefixed;
  }

  /** Writes a rank's bytes unchanged. A carriage return starts a line too, for progress bars. */
  synchronized void write(int rank, byte[] bytes, int from, int to) {
    if (from == to) {
      return;
    }
    byte[] prefix = (prefixed && rank != LAUNCHER ? "[" + rank + "] " : "").getBytes(UTF_8);
    batch.reset();
    if (lineOwner != NOBODY && lineOwner != rank) {
      batch.write('\n');
      lineOwner = NOBODY;
    }
    for (int i = from; i < to; i++) {
      byte next = bytes[i];
      if (next != '\r' && (lineOwner == NOBODY || (afterReturn && next != '\n'))) {
        batch.writeBytes(prefix);
      }
      batch.write(next);
      afterReturn = next == '\r';
      lineOwner = next == '\n' ? NOBODY : rank;
    }
    stream.writeBytes(batch.toByteArray());
    stream.flush();
  }

  /** Ends a line that this rank left unfinished. */
  synchronized void finish(int rank) {
    if (lineOwner == rank) {
      write(rank, new byte[] {'\n'}, 0, 1);
    }
  }

  /** Writes a line of the launcher's own. */
  void say(String message) {
    byte[] line = ("ccl: " + message + "\n").getBytes(UTF_8);
    write(LAUNCHER, line, 0, line.length);
  }
}
