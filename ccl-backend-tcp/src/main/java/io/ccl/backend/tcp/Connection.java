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
  private final ConnectionSlot slot;
  private final TcpChannel channel;
  private final FrameWriter writer;
  private final FrameReader reader;
  private @Nullable String writeFailure;
  private boolean used;
  private long receiptAskedFor;
  private boolean watched;
  private long silentSinceNanos;
  private long readWhenWatched;

  Connection(
      Lane lane,
      int peer,
      ConnectionSlot slot,
      TcpChannel channel,
      Arena arena,
      BufferViews views) {
    this.lane = lane;
    this.peer = peer;
    this.slot = slot;
    this.channel = channel;
    this.writer = new FrameWriter(channel, arena, views);
    this.reader = new FrameReader(channel, arena);
  }

  Lane lane() {
    return lane;
  }

  int peer() {
    return peer;
  }

  long send(long stamp, HostMemory source, long offset, long bytes) {
    if (isBroken()) {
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
      return isBroken() || channel.flush();
    } catch (IOException e) {
      writeFailure = Sockets.describe(e);
      return true;
    }
  }

  /** Returns whether some sent bytes have no receipt yet, on a connection that is not broken. */
  boolean unconfirmed() {
    return used && slot.confirmedBytes() < channel.sentBytes() && failure() == null;
  }

  /**
   * Returns how many bytes to request a receipt for, or 0 while an earlier request is unanswered.
   */
  long nextReceiptRequest() {
    if (receiptAskedFor > slot.confirmedBytes()) {
      return 0;
    }
    receiptAskedFor = channel.sentBytes();
    return receiptAskedFor;
  }

  /** Polls the socket, and returns why the connection is broken, or null if it is not. */
  @Nullable String failure() {
    reader.hasFragment();
    return writeFailure != null ? "sending to it failed: " + writeFailure : reader.endReason();
  }

  /**
   * Returns whether nothing more will be received. Call it only once some connection to this peer
   * has broken.
   */
  boolean isExhausted() {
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
    return reader.endReason() != null;
  }

  private boolean isBroken() {
    return writeFailure != null || reader.endReason() != null;
  }
}
