package io.ccl.cli.launch;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Consumer;

/** Copies one output stream of one rank to a console, in whole lines and bounded memory. */
final class OutputRelay implements Runnable {
  /** The JVM prints this because of a flag that the launcher adds. It cannot be turned off. */
  private static final byte[] INCUBATOR_WARNING =
      "WARNING: Using incubator modules: jdk.incubator.vector\n".getBytes(US_ASCII);

  private static final Duration PROMPT_DELAY = Duration.ofMillis(200);
  private static final Duration SILENCE = Duration.ofSeconds(2);

  private final InputStream source;
  private final Console.Writer writer;
  private final Consumer<Throwable> onFailure;
  private final Thread thread;
  private final byte[] pending = new byte[64 * 1024];
  private int length;
  private long pendingSince;
  private volatile long reads;
  private volatile boolean reading;

  private OutputRelay(InputStream source, Console.Writer writer, Consumer<Throwable> onFailure) {
    this.source = source;
    this.writer = writer;
    this.onFailure = onFailure;
    this.thread = Thread.ofPlatform().daemon().name("ccl-relay").unstarted(this);
  }

  /** Starts a relay thread. Any exception that stops it is passed to {@code onFailure}. */
  static OutputRelay start(
      InputStream source, Console.Writer writer, Consumer<Throwable> onFailure) {
    OutputRelay relay = new OutputRelay(source, writer, onFailure);
    relay.thread.start();
    return relay;
  }

  @Override
  public void run() {
    // Closing the source keeps the rank from waiting for room in a pipe that nobody reads.
    try (source) {
      try {
        copy();
      } finally {
        reading = false;
        forward(length);
        writer.finish();
      }
    } catch (Throwable e) {
      onFailure.accept(e);
    }
  }

  boolean hasEnded() {
    return !thread.isAlive();
  }

  /** Waits for the end of a rank's output, unless a child that it left behind holds the pipe. */
  void finish() throws InterruptedException {
    long before;
    do {
      before = reads;
    } while (!thread.join(SILENCE) && (!reading || reads != before));
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // One writer.
  private void copy() throws IOException, InterruptedException {
    while (true) {
      reading = true;
      int count = source.read(pending, length, pending.length - length);
      reading = false;
      reads++;
      if (count < 0) {
        return;
      }
      boolean wasEmpty = length == 0;
      length += count;
      int end = endOfLastLine();
      forward(end == 0 && length == pending.length ? length : end);
      if (wasEmpty || end > 0) {
        pendingSince = System.nanoTime();
      }
      if (length > 0 && isOverdue()) {
        forward(length);
      }
    }
  }

  private int endOfLastLine() {
    int end = length;
    while (end > 0 && pending[end - 1] != '\n' && pending[end - 1] != '\r') {
      end--;
    }
    return end;
  }

  /** Waits for more of an unfinished line, and returns whether to show it as it is, as a prompt. */
  private boolean isOverdue() throws IOException, InterruptedException {
    while (source.available() == 0) {
      if (System.nanoTime() - pendingSince > PROMPT_DELAY.toNanos()) {
        return true;
      }
      Thread.sleep(1);
    }
    return false;
  }

  private void forward(int end) {
    int rest = length - end;
    length = 0; // So that nothing is written twice if a write throws.
    int from = 0;
    for (int line = 0; line + INCUBATOR_WARNING.length <= end; line++) {
      if ((line == 0 || pending[line - 1] == '\n')
          && Arrays.equals(
              pending,
              line,
              line + INCUBATOR_WARNING.length,
              INCUBATOR_WARNING,
              0,
              INCUBATOR_WARNING.length)) {
        writer.write(pending, from, line);
        from = line + INCUBATOR_WARNING.length;
      }
    }
    writer.write(pending, from, end);
    length = rest;
    System.arraycopy(pending, end, pending, 0, length);
  }
}
