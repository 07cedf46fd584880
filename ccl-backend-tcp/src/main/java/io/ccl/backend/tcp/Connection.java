package io.ccl.backend.tcp;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import java.io.IOException;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/**
 * An established connection. It records read and write failures, as evidence that the peer is lost.
 */
final class Connection {
  /**
   * After the peer's other lane has broken, how long this one may be silent before it counts as
   * ended too.
   */
  private static final long GRACE_NANOS = 1_000_000_000;

  private final Lane lane;
  private final int peer;
  private final ConnectionSlot line;
  private final TcpChannel wire;
  private final FrameWriter writer;
  private final FrameReader reader;
  private @Nullable String writeFailure;
  private boolean used;
  private long receiptAskedFor;
  private boolean watched;
  private long silentSinceNanos;
  private long readWhenWatched;

  Connection(
      Lane lane, int peer, ConnectionSlot line, TcpChannel wire, Arena arena, BufferViews views) {
    this.lane = lane;
    this.peer = peer;
    this.line = line;
    this.wire = wire;
    this.writer = new FrameWriter(wire, arena, views);
    this.reader = new FrameReader(wire, arena);
  }

  Lane lane() {
    return lane;
  }

  int peer() {
    return peer;
  }

  long send(long stamp, HostMemory source, long offset, long bytes) {
    if (isCutOff()) {
      return 0;
    }
    used = true;
    try {
      return writer.send(stamp, source, offset, bytes);
    } catch (IOException e) {
      writeFailure = Sockets.describe(e);
      return 0;
    }
  }

  long receive(FragmentSink sink) {
    return reader.receive(sink);
  }

  /**
   * Returns true if the kernel has all the bytes that {@link #send} took, or if they can no longer
   * be delivered.
   */
  boolean flush() {
    try {
      return isCutOff() || wire.flush();
    } catch (IOException e) {
      writeFailure = Sockets.describe(e);
      return true;
    }
  }

  /** Returns whether some sent bytes have no receipt yet, on a connection that is not broken. */
  boolean unconfirmed() {
    return used && line.confirmedBytes() < wire.sentBytes() && breakage() == null;
  }

  /**
   * Returns how many bytes to request a receipt for, or 0 while an earlier request is unanswered.
   */
  long takeReceiptToAskFor() {
    if (receiptAskedFor > line.confirmedBytes()) {
      return 0;
    }
    receiptAskedFor = wire.sentBytes();
    return receiptAskedFor;
  }

  /** Polls the socket, and returns why the connection is broken, or null if it is not. */
  @Nullable String breakage() {
    reader.hasFragment();
    return writeFailure != null ? "sending to it failed: " + writeFailure : reader.ending();
  }

  /**
   * Returns whether nothing more will be received. Call it only once some connection to this peer
   * has broken.
   */
  boolean isSpent() {
    if (reader.hasFragment()) {
      return false;
    }
    long now = System.nanoTime();
    if (!watched || readWhenWatched != reader.readBytes()) {
      watched = true;
      readWhenWatched = reader.readBytes();
      silentSinceNanos = now;
    }
    if (now - silentSinceNanos > GRACE_NANOS) {
      reader.end("its other connection broke");
    }
    return reader.ending() != null;
  }

  private boolean isCutOff() {
    return writeFailure != null || reader.ending() != null;
  }
}
