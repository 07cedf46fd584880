package io.ccl.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.cli.support.StandardStream;
import io.ccl.cli.support.Text;
import java.io.IOException;
import java.io.InputStream;

/** A job's standard output and standard error, and whether any of them was lost. */
final class Output {
  private final Console out;
  private final Console err;
  private final Console.Writer own;
  private volatile boolean lost;

  Output() {
    out = console(StandardStream.OUTPUT);
    // Lines of the two must not cut each other when they go to one file, pipe or terminal.
    err = StandardStream.areOne() ? out : console(StandardStream.ERROR);
    own = err.writer("ccl: ");
  }

  OutputRelay relayOutput(InputStream source, String prefix) {
    return OutputRelay.start(source, out.writer(prefix), cause -> relayFailed(prefix, cause));
  }

  OutputRelay relayErrors(InputStream source, String prefix) {
    return OutputRelay.start(source, err.writer(prefix), cause -> relayFailed(prefix, cause));
  }

  /** Writes a line of the launcher's own. */
  void report(String message) {
    byte[] line = (Text.line(message) + "\n").getBytes(UTF_8);
    own.write(line, 0, line.length);
  }

  /** Returns a job's exit status, which is not 0 if output was lost. */
  int status(int ofRanks) {
    return ofRanks == 0 && lost ? 1 : ofRanks;
  }

  private Console console(StandardStream stream) {
    return new Console(stream.channel(), cause -> writeFailed(stream, cause));
  }

  private void writeFailed(StandardStream stream, IOException cause) {
    if (!stream.isPipe()) {
      lost = true;
    }
    report("cannot write " + stream + " (" + cause.getMessage() + "), so the rest of it is lost");
  }

  private void relayFailed(String prefix, Throwable cause) {
    lost = true;
    report(prefix + "cannot pass on a rank's output (" + cause + "), so the rest of it is lost");
  }
}
