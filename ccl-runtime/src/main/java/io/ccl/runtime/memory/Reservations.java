package io.ccl.runtime.memory;

import io.ccl.internal.Buffer;
import io.ccl.runtime.memory.IntervalTree.Node;

/** The ranges that pending calls read or write, so that a conflict is an exception and no race. */
final class Reservations {
  private final IntervalTree read = new IntervalTree();
  private final IntervalTree written = new IntervalTree();

  /** The same for queued memory, whose calls the device orders, so that they never conflict. */
  private final IntervalTree queuedRead = new IntervalTree();

  private final IntervalTree queuedWritten = new IntervalTree();
  private long nextId;
  private volatile boolean empty = true;

  boolean isEmpty() {
    return empty;
  }

  synchronized void checkFree(Buffer<?> buffer, boolean writes) {
    checkFree(buffer, writes, read, written);
    if (!buffer.memory().isQueued()) {
      checkFree(buffer, writes, queuedRead, queuedWritten);
    }
  }

  private static void checkFree(
      Buffer<?> buffer, boolean writes, IntervalTree read, IntervalTree written) {
    boolean beingWritten = written.overlaps(buffer);
    if (beingWritten || (writes && read.overlaps(buffer))) {
      throw new IllegalStateException(
          "a pending call is "
              + (beingWritten ? "writing" : "reading")
              + " this buffer: await its request first");
    }
  }

  /** Pins a buffer and adds its range to a call's list, without reserving it yet. */
  static void pinFor(Reservation owner, Buffer<?> buffer, boolean writes) {
    Node range = new Node(buffer, writes, owner);
    buffer.allocation().pin();
    range.nextOfOwner = owner.ranges;
    owner.ranges = range;
  }

  /** Reserves all of a call's ranges, or none if one conflicts with another call. */
  synchronized void reserve(Reservation owner) {
    for (Node range = owner.ranges; !empty && range != null; range = range.nextOfOwner) {
      checkFree(range.buffer, range.written);
    }
    for (Node range = owner.ranges; range != null; range = range.nextOfOwner) {
      treeOf(range).add(range, ++nextId);
    }
    empty = areAllEmpty();
  }

  synchronized void release(Reservation owner) {
    for (Node range = owner.ranges; range != null; range = range.nextOfOwner) {
      treeOf(range).remove(range);
      range.buffer.allocation().unpin();
    }
    owner.ranges = null;
    empty = areAllEmpty();
  }

  private IntervalTree treeOf(Node range) {
    if (range.buffer.memory().isQueued()) {
      return range.written ? queuedWritten : queuedRead;
    }
    return range.written ? written : read;
  }

  private boolean areAllEmpty() {
    return read.isEmpty() && written.isEmpty() && queuedRead.isEmpty() && queuedWritten.isEmpty();
  }
}
