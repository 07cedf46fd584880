package io.ccl.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One of the launcher's output streams, which ranks share a line at a time. While one writer's line
 * is unfinished, the others wait. The wait is bounded, since that rank may be waiting for them.
 */
final class Console {
  /** How long others wait for an unfinished line before they end it. */
  private static final Duration LINE_TIMEOUT = Duration.ofSeconds(2);

  /** A piece of this size shows that a long line is still arriving, and restarts the wait. */
  private static final int LONG_PIECE_BYTES = 4096;

  private static final Duration FULL_PIPE_PAUSE = Duration.ofMillis(1);

  private final WritableByteChannel channel;
  private final Consumer<IOException> onFailure;
  private final ReentrantLock lock = new ReentrantLock(true);
  private final Condition lineEnded = lock.newCondition();
  private final ByteArrayOutputStream batch = new ByteArrayOutputStream();
  private @Nullable Writer lineOwner;
  private boolean afterReturn;
  private boolean redrawn;
  private long longPieces;
  private boolean failed;

  /** The first write that fails is passed to {@code onFailure}, and all after it are dropped. */
  Console(WritableByteChannel channel, Consumer<IOException> onFailure) {
    this.channel = channel;
    this.onFailure = onFailure;
  }

  /** Returns a writer that puts the prefix before each line. */
  Writer writer(String prefix) {
    return new Writer(prefix.getBytes(UTF_8));
  }

  /** One stream of one rank, or the launcher's own messages. */
  final class Writer {
    private final byte[] prefix;

    private Writer(byte[] prefix) {
      this.prefix = prefix;
    }

    /** Writes bytes unchanged. A carriage return starts a line too, for progress bars. */
    void write(byte[] bytes, int from, int to) {
      if (from == to) {
        return;
      }
      IOException failure;
      lock.lock();
      try {
        awaitLineEnd(this);
        failure = failed ? null : send(decorate(this, bytes, from, to));
        if (isFree()) {
          lineEnded.signalAll();
        } else if (to - from >= LONG_PIECE_BYTES) {
          longPieces++;
        }
      } finally {
        lock.unlock();
      }
      if (failure != null) {
        onFailure.accept(failure);
      }
    }

    /** Ends a line that this writer left unfinished. */
    void finish() {
      boolean unfinished;
      lock.lock();
      try {
        unfinished = equals(lineOwner);
      } finally {
        lock.unlock();
      }
      if (unfinished) {
        write(new byte[] {'\n'}, 0, 1);
      }
    }
  }

  /** Returns whether any writer may write. A progress bar may be cut off, since it is redrawn. */
  private boolean isFree() {
    return lineOwner == null || redrawn || failed;
  }

  private void awaitLineEnd(Writer writer) {
    long left = LINE_TIMEOUT.toNanos();
    while (!isFree() && !writer.equals(lineOwner) && left > 0) {
      long before = longPieces;
      try {
        left = lineEnded.awaitNanos(left);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        return;
      }
      left = longPieces == before ? left : LINE_TIMEOUT.toNanos();
    }
  }

  private ByteBuffer decorate(Writer writer, byte[] bytes, int from, int to) {
    batch.reset();
    if (lineOwner != null && !writer.equals(lineOwner)) {
      batch.write('\n');
      lineOwner = null;
      redrawn = false;
    }
    for (int i = from; i < to; i++) {
      byte next = bytes[i];
      if (next != '\r' && (lineOwner == null || (afterReturn && next != '\n'))) {
        batch.writeBytes(writer.prefix);
      }
      batch.write(next);
      afterReturn = next == '\r';
      redrawn = next != '\n' && (redrawn || afterReturn);
      lineOwner = next == '\n' ? null : writer;
    }
    return ByteBuffer.wrap(batch.toByteArray());
  }

  private @Nullable IOException send(ByteBuffer bytes) {
    try {
      while (bytes.hasRemaining()) {
        if (channel.write(bytes) == 0) {
          LockSupport.parkNanos(
              FULL_PIPE_PAUSE.toNanos()); // The parent made the pipe non-blocking.
        }
      }
      return null;
    } catch (IOException e) {
      failed = true;
      return e;
    }
  }
}
