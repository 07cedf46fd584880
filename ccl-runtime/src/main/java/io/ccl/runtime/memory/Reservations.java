package io.ccl.runtime.memory;

import io.ccl.internal.Buffer;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;

/** The ranges that pending calls read or write, so that a conflict is an exception and no race. */
final class Reservations {
  /** The ranges of one memory space. */
  private record Space(IntervalTree read, IntervalTree written) {}

  private record Range(Object key, Space space, IntervalTree tree, IntervalTree.Node node) {}

  private final IdentityHashMap<Object, Space> spaces = new IdentityHashMap<>();
  private long nextId;
  private volatile boolean empty = true;

  boolean isEmpty() {
    return empty;
  }

  synchronized void checkFree(Buffer<?> buffer, boolean written) {
    Space space = spaces.get(buffer.memory().space());
    if (space == null || buffer.count() == 0) {
      return;
    }
    long start = start(buffer);
    long end = start + buffer.bytes();
    boolean beingWritten = space.written.overlaps(start, end);
    if (beingWritten || (written && space.read.overlaps(start, end))) {
      throw new IllegalStateException(
          "a pending call is "
              + (beingWritten ? "writing" : "reading")
              + " this buffer: await its request first");
    }
  }

  synchronized Reservation reserve(
      List<? extends Buffer<?>> reads, List<? extends Buffer<?>> writes, Runnable unpin) {
    reads.forEach(buffer -> checkFree(buffer, false));
    writes.forEach(buffer -> checkFree(buffer, true));
    List<Range> held = new ArrayList<>(reads.size() + writes.size());
    Reservation owner =
        new Reservation(
            () -> {
              release(held);
              unpin.run();
            });
    try {
      reads.forEach(buffer -> add(buffer, false, owner, held));
      writes.forEach(buffer -> add(buffer, true, owner, held));
    } catch (OutOfMemoryError e) {
      release(held);
      throw e;
    }
    empty = spaces.isEmpty();
    return owner;
  }

  private void add(Buffer<?> buffer, boolean written, Reservation owner, List<Range> held) {
    if (buffer.count() > 0) {
      long start = start(buffer);
      Object key = buffer.memory().space();
      Space space =
          spaces.computeIfAbsent(key, _ -> new Space(new IntervalTree(), new IntervalTree()));
      IntervalTree.Node node =
          new IntervalTree.Node(start, start + buffer.bytes(), nextId++, owner);
      held.add(new Range(key, space, written ? space.written : space.read, node));
      held.getLast().tree.add(node);
    }
  }

  /** It allocates nothing, so that a call can end while the heap is full. */
  private synchronized void release(List<Range> held) {
    for (int i = 0; i < held.size(); i++) {
      Range range = held.get(i);
      range.tree.remove(range.node);
      if (range.space.read.isEmpty() && range.space.written.isEmpty()) {
        spaces.remove(range.key, range.space);
      }
    }
    empty = spaces.isEmpty();
  }

  private static long start(Buffer<?> buffer) {
    return buffer.memory().position() + buffer.offset();
  }
}
