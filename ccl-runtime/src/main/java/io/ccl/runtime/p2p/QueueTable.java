package io.ccl.runtime.p2p;

import io.ccl.runtime.trace.Stamps;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The hash table of {@link Matching}'s queues. It reuses its entries, and boxes no key. */
final class QueueTable {
  private static final int SPARE_QUEUES = 64;

  /** The queues of one channel and tag. It is in the table only while one of them has entries. */
  static final class Queues {
    int channel;
    @Nullable MessageRequest firstReceive;
    @Nullable MessageRequest lastReceive;
    @Nullable UnexpectedMessages lastUnexpected;
    private long tag;
    private @Nullable Queues next;
  }

  private final List<Queues> spareQueues = new ArrayList<>(SPARE_QUEUES);
  private @Nullable Queues[] table = new Queues[64];
  private int entries;

  boolean isEmpty() {
    return entries == 0;
  }

  void clear() {
    Arrays.fill(table, null);
    entries = 0;
  }

  @Nullable Queues find(int channel, long tag) {
    Queues queues = table[slot(channel, tag)];
    while (queues != null && (queues.tag != tag || queues.channel != channel)) {
      queues = queues.next;
    }
    return queues;
  }

  Queues findOrAdd(int channel, long tag) {
    Queues queues = find(channel, tag);
    if (queues == null) {
      if (entries == table.length) {
        List<Queues> all = all();
        table = new Queues[2 * entries];
        all.forEach(this::link);
      }
      queues = spareQueues.isEmpty() ? new Queues() : spareQueues.removeLast();
      queues.channel = channel;
      queues.tag = tag;
      link(queues);
      entries++;
    }
    return queues;
  }

  private void link(Queues queues) {
    int slot = slot(queues.channel, queues.tag);
    queues.next = table[slot];
    table[slot] = queues;
  }

  @SuppressWarnings({"ReferenceEquality", "NullAway"}) // The entry is in its slot's chain.
  void removeIfEmpty(Queues queues) {
    if (queues.firstReceive != null || queues.lastUnexpected != null) {
      return;
    }
    int slot = slot(queues.channel, queues.tag);
    if (table[slot] == queues) {
      table[slot] = queues.next;
    } else {
      Queues before = table[slot];
      while (before.next != queues) {
        before = before.next;
      }
      before.next = queues.next;
    }
    entries--;
    if (spareQueues.size() < SPARE_QUEUES) {
      spareQueues.add(queues);
    }
  }

  List<Queues> all() {
    List<Queues> all = new ArrayList<>(entries);
    for (Queues first : table) {
      for (Queues queues = first; queues != null; queues = queues.next) {
        all.add(queues);
      }
    }
    return all;
  }

  private int slot(int channel, long tag) {
    return (int) Stamps.mix(tag, channel) & (table.length - 1);
  }
}
