package io.ccl.backend.tcp;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import java.io.IOException;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/** A connection in use. It turns the failures of its two directions into evidence. */
final class Connection {
  /** How long a lane may stay silent, after its sibling broke, before it counts as spent too. */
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

  /** Returns whether the kernel has all that was taken, or it can no longer be delivered. */
  boolean flush() {
    try {
      return isCutOff() || wire.flush();
    } catch (IOException e) {
      writeFailure = Sockets.describe(e);
      return true;
    }
  }

  /** Returns whether a peer that may still be there has yet to confirm some bytes. */
  boolean unconfirmed() {
    return used && line.confirmedBytes() < wire.sentBytes() && breakage() == null;
  }

  /** Returns how many bytes to ask a receipt for, or 0 while an earlier request is open. */
  long takeReceiptToAskFor() {
    if (receiptAskedFor > line.confirmedBytes()) {
      return 0;
    }
    receiptAskedFor = wire.sentBytes();
    return receiptAskedFor;
  }

  /** Looks at the socket, and returns what shows that it is broken. */
  @Nullable String breakage() {
    reader.hasFragment();
    return writeFailure != null ? "sending to it failed: " + writeFailure : reader.ending();
  }

  /** Returns whether nothing more will be received, given that a link to the peer has broken. */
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
