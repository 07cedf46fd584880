package io.ccl.runtime.memory;

import io.ccl.internal.Buffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The ranges that pending calls read or write, so that a conflict is an exception and no race. */
final class Reservations {
  private record Range(
      Object space, long start, long end, boolean written, long id, @Nullable Reservation owner) {}

  /** The ranges of one memory space, by their start. */
  private static final class Space {
    final NavigableSet<Range> ranges =
        new TreeSet<>(Comparator.comparingLong(Range::start).thenComparingLong(Range::id));
    long longest;
  }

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
    Range from = new Range(space, start - space.longest, 0, false, -1, null);
    Range to = new Range(space, start + buffer.bytes(), 0, false, -1, null);
    for (Range held : space.ranges.subSet(from, to)) {
      if (held.end > start
          && (written || held.written)
          && (held.owner == null || !held.owner.isRunningHere())) {
        throw new IllegalStateException(
            "a pending call is "
                + (held.written ? "writing" : "reading")
                + " this buffer: await its request first");
      }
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
    reads.forEach(buffer -> add(buffer, false, owner, held));
    writes.forEach(buffer -> add(buffer, true, owner, held));
    empty = spaces.isEmpty();
    return owner;
  }

  private void add(Buffer<?> buffer, boolean written, Reservation owner, List<Range> held) {
    if (buffer.count() > 0) {
      long start = start(buffer);
      Range range =
          new Range(
              buffer.memory().space(), start, start + buffer.bytes(), written, nextId++, owner);
      Space space = spaces.computeIfAbsent(range.space, _ -> new Space());
      space.ranges.add(range);
      space.longest = Math.max(space.longest, buffer.bytes());
      held.add(range);
    }
  }

  private synchronized void release(List<Range> held) {
    for (Range range : held) {
      Space space = spaces.get(range.space);
      if (space != null && space.ranges.remove(range) && space.ranges.isEmpty()) {
        spaces.remove(range.space);
      }
    }
    empty = spaces.isEmpty();
  }

  private static long start(Buffer<?> buffer) {
    return buffer.memory().position() + buffer.offset();
  }
}
