package io.ccl.backend.tcp;

import io.ccl.backend.tcp.ConnectionSlot.Connections;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rails that a {@link Link} uses now, under that link's lock. When one fails, it asks the slot
 * for new connections and stops writing. It goes on reading until they come: if the peer has
 * closed, the old connections hold its last data.
 */
final class RailSet {
  /** Once the peer is lost, how long a connection may be silent before it counts as ended too. */
  private static final long GRACE_NANOS = 1_000_000_000;

  private final ConnectionSlot slot;
  private final long readAheadBytes;
  private final @Nullable Rail[] latestByIndex;
  private final List<Rail> active = new ArrayList<>();
  private final List<Integer> indices = new ArrayList<>();
  private Connections adopted = Connections.NONE;
  private int nextToWrite;
  private int nextToRead;
  private int acknowledged;
  private boolean unfinishedControl;
  private boolean broken;
  private @Nullable String loss;
  private long readWhenWatched = -1;
  private long silentSinceNanos;

  RailSet(ConnectionSlot slot, long readAheadBytes) {
    this.slot = slot;
    this.readAheadBytes = readAheadBytes;
    this.latestByIndex = new Rail[slot.rails()];
  }

  /** Takes up the slot's new connections, and returns whether they replace the earlier ones. */
  @SuppressWarnings("ReferenceEquality")
  boolean adoptConnections(Arena arena) {
    Connections latest = slot.connections();
    if (latest == adopted || loss != null) {
      return false;
    }
    boolean replaced = latest.generation() != adopted.generation();
    if (replaced) {
      acknowledged = acknowledged();
      active.clear();
      indices.clear();
      nextToWrite = 0;
      nextToRead = 0;
      broken = false;
    }
    for (int index = 0; index < latestByIndex.length; index++) {
      TcpChannel channel = latest.channel(index);
      if (channel != null && !indices.contains(index)) {
        Rail rail = new Rail(channel, arena, acknowledged(), latestByIndex[index]);
        latestByIndex[index] = rail;
        active.add(rail);
        indices.add(index);
      }
    }
    adopted = latest;
    return replaced;
  }

  int count() {
    return active.size();
  }

  boolean isUsable() {
    return !broken && loss == null && !active.isEmpty();
  }

  /** Returns why the peer is lost for good, or null. */
  @Nullable String loss() {
    return loss != null ? loss : slot.failure();
  }

  void lose(String reason) {
    loss = loss == null ? reason : loss;
  }

  /** Writes on each rail in turn until one is idle, and returns that one. */
  @Nullable Rail idle() {
    for (int tried = 0; tried < active.size() && isUsable(); tried++) {
      Rail rail = active.get(nextToWrite);
      if (rail.write()) {
        return rail;
      }
      check(rail);
      rotate();
    }
    return null;
  }

  /** Makes the next rail the first choice for a frame. */
  void rotate() {
    nextToWrite = nextToWrite + 1 == active.size() ? 0 : nextToWrite + 1;
  }

  boolean areAllIdle() {
    boolean idle = isUsable();
    for (int i = 0; i < active.size() && isUsable(); i++) {
      idle &= active.get(i).write();
      check(active.get(i));
    }
    return idle;
  }

  void sendControl(Rail idle, int kind, int consumedFrames) {
    idle.startControl(kind, consumedFrames);
    unfinishedControl |= !idle.write();
  }

  /** Goes on writing a frame without data that did not fit, and returns whether it still waits. */
  boolean hasUnfinishedControl() {
    unfinishedControl = unfinishedControl && !areAllIdle();
    return unfinishedControl;
  }

  void sayGoodbye(int consumedFrames) {
    for (int i = 0; i < active.size(); i++) {
      if (active.get(i).write()) {
        sendControl(active.get(i), FrameFormat.GOODBYE, consumedFrames);
      }
    }
  }

  /** Returns the reader that has the next bytes of a frame, if one has. */
  @Nullable FrameReader find(int frame, int consumed) {
    int ahead = 0;
    for (int tried = 0; tried < active.size(); tried++) {
      Rail rail = active.get(nextToRead);
      if (rail.reader.has(frame, consumed)) {
        return rail.reader;
      }
      check(rail);
      ahead += rail.reader.isAheadOf(frame) ? 1 : 0;
      nextToRead = nextToRead + 1 == active.size() ? 0 : nextToRead + 1;
    }
    if (ahead == latestByIndex.length) {
      lose("it left out a frame");
    }
    return null;
  }

  /**
   * Reads for the sake of acknowledgements.
   *
   * @param all whether to read past any amount of unconsumed data
   */
  void readAhead(boolean all) {
    for (int i = 0; i < active.size(); i++) {
      FrameReader reader = active.get(i).reader;
      while (reader.fill(all ? readAheadBytes : 0) && all) {}
      check(active.get(i));
    }
  }

  /** Returns how many frames the peer is known to have consumed. */
  int acknowledged() {
    for (int i = 0; i < active.size(); i++) {
      int seen = active.get(i).reader.acknowledged();
      acknowledged = seen - acknowledged > 0 ? seen : acknowledged;
    }
    return acknowledged;
  }

  /** Returns the lower of a frame number and those of the frames that are being written. */
  int firstNeeded(int number) {
    int first = number;
    for (int i = 0; i < active.size(); i++) {
      first = active.get(i).firstNeeded(first);
    }
    return first;
  }

  /**
   * Asks the peer's manager for receipts, and returns whether they cover all that was written.
   * Passing bytes to the local kernel is not enough: it discards them if the socket is closed with
   * unread input, or if the container ends.
   */
  boolean haveReceipts() {
    boolean all = isUsable();
    for (int i = 0; i < active.size() && isUsable(); i++) {
      Rail rail = active.get(i);
      long confirmed = adopted.confirmed().get(indices.get(i));
      if (confirmed < rail.sentBytes()) {
        all = false;
        if (rail.receiptAskedFor <= confirmed) {
          rail.receiptAskedFor = rail.sentBytes();
          slot.askForReceipt(adopted.generation(), indices.get(i), rail.receiptAskedFor);
        }
      }
    }
    return all && slot.seal(adopted.generation());
  }

  /** Has each rail's path tested. If one is down, the connections are replaced. */
  void probe() {
    for (int i = 0; i < active.size() && isUsable(); i++) {
      slot.askForReceipt(adopted.generation(), indices.get(i), 0);
    }
  }

  /** Returns whether every connection has ended, or none has brought anything for a while. */
  boolean haveFallenSilent() {
    long read = 0;
    boolean allEnded = true;
    for (Rail rail : active) {
      read += rail.reader.readBytes();
      allEnded &= rail.reader.endReason() != null;
    }
    long now = System.nanoTime();
    if (read != readWhenWatched) {
      readWhenWatched = read;
      silentSinceNanos = now;
    }
    return allEnded || now - silentSinceNanos > GRACE_NANOS;
  }

  private void check(Rail rail) {
    if (loss == null && (rail.hasFailed() || rail.reader.sawGoodbye())) {
      explain(rail);
    }
  }

  private void explain(Rail rail) {
    // A write can fail before the goodbye that says why has been read.
    while (rail.reader.fill(readAheadBytes)) {}
    if (rail.reader.sawGoodbye()) {
      loss = "it closed the connection";
    } else if (rail.reader.isMalformed()) {
      loss = rail.reader.endReason();
    } else if (!broken) {
      broken = true;
      slot.reopen(adopted.generation());
    }
  }
}
