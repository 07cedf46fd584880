package io.ccl.backend.tcp;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * One lane to and from one peer: an ordered stream of frames, striped over one or more connections,
 * that outlives any of them. If one breaks, the {@link ConnectionSlot} replaces them all. Each side
 * then sends its unacknowledged frames again, and skips what it has already consumed.
 *
 * <p>The transport's thread moves the data. The lock is for the {@link ConnectionManager}'s thread,
 * which sends frames again while the rank computes.
 */
final class Link {
  /** A receiver that sends nothing itself acknowledges after consuming this much. */
  static final int ACKNOWLEDGE_BYTES = 384 * 1024;

  /** With several rails, shorter frames spread a message more evenly. */
  private static final int STRIPE_BYTES = 64 * 1024;

  private final ReentrantLock lock = new ReentrantLock();
  private final ConnectionSlot slot;
  private final Arena arena;
  private final SendWindow window;
  private final long windowBytes;
  private final RailSet rails;
  private final @Nullable RailWatch watch;

  // The frame to consume next, and how much of it has been consumed.
  private int expected;
  private int consumed;
  private int bytesToAcknowledge;

  /** Whether the kernel may lack bytes that were taken. Only the transport's thread uses it. */
  private boolean unflushed;

  private boolean ended;

  Link(
      ConnectionSlot slot,
      Arena arena,
      BlockPool pool,
      long windowBytes,
      @Nullable RailWatch watch) {
    this.slot = slot;
    this.arena = arena;
    this.window = new SendWindow(pool);
    this.windowBytes = windowBytes;
    // A peer sends up to a window and a frame ahead.
    this.rails = new RailSet(slot, 2 * windowBytes);
    this.watch = watch;
  }

  /** See {@link io.ccl.spi.RankTransport#trySend}. */
  long send(long stamp, HostMemory source, long offset, long bytes) {
    lock.lock();
    try {
      refresh();
      if (!rails.isUsable()) {
        return 0;
      }
      Rail rail = write();
      if (rail != null && window.bytes() >= 2 * ACKNOWLEDGE_BYTES) {
        rails.readAhead(window.bytes() >= windowBytes);
        release();
      }
      if (rail == null || window.bytes() >= windowBytes || !rails.isUsable()) {
        waited();
        return 0;
      }
      int length =
          (int) Math.min(bytes, rails.count() > 1 ? STRIPE_BYTES : FrameFormat.MAX_PAYLOAD_BYTES);
      window.append(stamp, source.segment(), offset, length);
      slot.unseal();
      unflushed |= !startFrame(rail);
      return length;
    } finally {
      lock.unlock();
    }
  }

  /** See {@link io.ccl.spi.RankTransport#tryReceive}. */
  long receive(FragmentSink sink) {
    lock.lock();
    try {
      FrameReader reader = poll();
      if (reader == null) {
        waited();
        return 0;
      }
      int taken = reader.deliver(sink);
      consumed += taken;
      if (reader.isBetweenFrames()) {
        bytesToAcknowledge += FrameFormat.HEADER_BYTES + consumed;
        consumed = 0;
        expected++;
        release();
      }
      return taken;
    } finally {
      lock.unlock();
    }
  }

  /** Returns whether the kernel has all that was taken, or it can no longer be delivered. */
  boolean flush() {
    if (unflushed) {
      lock.lock();
      try {
        unflushed = !writeAll();
        waited();
      } finally {
        lock.unlock();
      }
    }
    return !unflushed;
  }

  /**
   * Sends frames and the last acknowledgement again, on the manager's thread. Returns whether it
   * has no more to do.
   */
  boolean resend() {
    if (!lock.tryLock()) {
      return false;
    }
    try {
      if (ended) {
        return true;
      }
      refresh();
      acknowledgeIfDue();
      return (writeAll() && bytesToAcknowledge < ACKNOWLEDGE_BYTES) || !rails.isUsable();
    } finally {
      lock.unlock();
    }
  }

  /** Returns whether the peer's host has all that was taken, or the peer has gone. */
  boolean drain() {
    lock.lock();
    try {
      if (window.bytes() == 0 || ended) {
        return true;
      }
      boolean flushed = writeAll();
      rails.readAhead(true);
      release();
      waited();
      return rails.acknowledged() == window.nextNumber()
          || rails.loss() != null
          || (flushed && rails.haveReceipts());
    } finally {
      lock.unlock();
    }
  }

  /** Polls the sockets, and returns why the peer is lost for good, or null if it is not. */
  @Nullable String loss() {
    lock.lock();
    try {
      poll();
      return rails.loss();
    } finally {
      lock.unlock();
    }
  }

  /** Returns whether nothing more will be received. Call it only once the peer is lost. */
  boolean isExhausted() {
    lock.lock();
    try {
      ended |= poll() == null && rails.haveFallenSilent();
      return ended;
    } finally {
      lock.unlock();
    }
  }

  /** Stops using the connections and the buffers, and tells the peer so if there is room. */
  void close() {
    lock.lock();
    try {
      if (!ended) {
        ended = true;
        rails.sayGoodbye(expected);
      }
      rails.lose("this rank has closed the link");
    } finally {
      lock.unlock();
    }
  }

  /** Returns the reader that has the next bytes for a sink, if one has. */
  private @Nullable FrameReader poll() {
    if (ended) {
      return null;
    }
    refresh();
    // This waits for the call after the data was consumed, since a send may acknowledge it first.
    if (unflushed || bytesToAcknowledge >= ACKNOWLEDGE_BYTES || rails.hasUnfinishedControl()) {
      acknowledgeIfDue();
    }
    return rails.find(expected, consumed);
  }

  /** Writes the waiting frames, which carry an acknowledgement, and then one by itself if due. */
  private void acknowledgeIfDue() {
    Rail rail = write();
    if (rail != null && bytesToAcknowledge >= ACKNOWLEDGE_BYTES) {
      bytesToAcknowledge = 0;
      rails.sendControl(rail, FrameFormat.NO_DATA, expected);
    }
  }

  private void refresh() {
    if (!ended && rails.adoptConnections(arena)) {
      release();
      window.rewind();
      // The last acknowledgement may have been lost with the old connections.
      bytesToAcknowledge = expected == 0 ? bytesToAcknowledge : ACKNOWLEDGE_BYTES;
    }
  }

  /** Writes what it can, and returns an idle rail if no frame is left waiting for one. */
  private @Nullable Rail write() {
    Rail rail = rails.idle();
    for (; rail != null && window.hasUnsent(); rail = rails.idle()) {
      startFrame(rail);
    }
    return rail;
  }

  private boolean writeAll() {
    refresh();
    write();
    return rails.loss() != null || (!window.hasUnsent() && rails.areAllIdle());
  }

  /** Returns whether the kernel took the whole frame. */
  private boolean startFrame(Rail rail) {
    window.startNext(rail, expected);
    bytesToAcknowledge = 0;
    rails.rotate();
    return rail.write();
  }

  private void release() {
    int acknowledged = rails.acknowledged();
    if (acknowledged - window.nextNumber() > 0) {
      rails.lose("it acknowledged a frame that was never sent");
    } else {
      window.release(rails.firstNeeded(acknowledged));
    }
  }

  private void waited() {
    if (watch != null && watch.isProbeDue(expected + window.nextNumber())) {
      rails.probe();
    }
  }
}
