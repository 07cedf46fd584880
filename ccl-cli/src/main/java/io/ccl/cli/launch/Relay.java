package io.ccl.cli.launch;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;

/** Copies one output stream of one rank to a console, in whole lines and bounded memory. */
final class Relay implements Runnable {
  /** The JVM's answer to a flag that the launcher added, which no flag turns off. */
  private static final byte[] NOISE =
      "WARNING: Using incubator modules: jdk.incubator.vector\n".getBytes(US_ASCII);

  private static final Duration PROMPT_DELAY = Duration.ofMillis(200);
  private static final Duration SILENCE = Duration.ofSeconds(2);

  private final int rank;
  private final InputStream source;
  private final Console console;
  private final Thread thread;
  private final byte[] held = new byte[64 * 1024];
  private int length;
  private volatile long reads;
  private volatile boolean reading;

  private Relay(int rank, InputStream source, Console console) {
    this.rank = rank;
    this.source = source;
    this.console = console;
    this.thread = Thread.ofPlatform().daemon().name("ccl-relay").unstarted(this);
  }

  static Relay start(int rank, InputStream source, Console console) {
    Relay relay = new Relay(rank, source, console);
    relay.thread.start();
    return relay;
  }

  @Override
  @SuppressWarnings("NonAtomicVolatileUpdate") // One writer.
  public void run() {
    try (source) {
      while (true) {
        reading = true;
        int count = source.read(held, length, held.length - length);
        reading = false;
        reads++;
        if (count < 0) {
          break;
        }
        length += count;
        passLines();
      }
    } catch (IOException | InterruptedException closed) {
      // Killing a rank closes its streams; what it had written is still passed on.
    }
    pass(length);
    console.finish(rank);
  }

  /** Waits for the end of a rank's output, unless a child that it left behind holds the pipe. */
  void finish() throws InterruptedException {
    long before;
    do {
      before = reads;
    } while (!thread.join(SILENCE) && (!reading || reads != before));
  }

  private void passLines() throws IOException, InterruptedException {
    int end = length;
    while (end > 0 && held[end - 1] != '\n' && held[end - 1] != '\r') {
      end--;
    }
    pass(end == 0 && length == held.length ? length : end);
    if (length > 0 && isPrompt()) {
      pass(length);
    }
  }

  /** Returns whether the unfinished line is all that a person at a terminal will get for now. */
  private boolean isPrompt() throws IOException, InterruptedException {
    if (source.available() > 0 || !isTerminal()) {
      return false;
    }
    for (long waited = 0; waited < PROMPT_DELAY.toMillis() && source.available() == 0; waited++) {
      Thread.sleep(1);
    }
    return source.available() == 0;
  }

  @SuppressWarnings("SystemConsoleNull") // JDK 25 returns null again.
  private static boolean isTerminal() {
    java.io.Console terminal = System.console();
    return terminal != null && terminal.isTerminal();
  }

  private void pass(int end) {
    int from = 0;
    for (int line = 0; line + NOISE.length <= end; line++) {
      if ((line == 0 || held[line - 1] == '\n')
          && Arrays.equals(held, line, line + NOISE.length, NOISE, 0, NOISE.length)) {
        console.write(rank, held, from, line);
        from = line + NOISE.length;
      }
    }
    console.write(rank, held, from, end);
    length -= end;
    System.arraycopy(held, end, held, 0, length);
  }
}
