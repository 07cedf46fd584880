package io.ccl.runtime.p2p;

import io.ccl.internal.Engine;
import io.ccl.runtime.trace.Stamps;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Matches messages with receives. It keeps the posted receives that wait for a message, and the
 * unexpected messages that wait for a receive. Each source and tag has its own queues in a hash
 * table, so the cost of a match does not grow with how many wait. Sequence numbers pick the oldest
 * where a receive takes any source. Objects are reused, so that steady traffic makes no garbage.
 */
final class Matching {
  private static final int SPARE_QUEUES = 64;
  private static final int SPARE_MESSAGES = 16;

  /** The queues of one channel and tag. It is in the table only while one of them has entries. */
  private static final class Queues {
    int channel;
    long tag;
    @Nullable MessageRequest firstReceive;
    @Nullable MessageRequest lastReceive;
    @Nullable UnexpectedMessages lastUnexpected;
    @Nullable Queues next;
  }

  private final int size;
  private final List<UnexpectedMessages> blockingRts = new ArrayList<>();
  private final List<Queues> spareQueues = new ArrayList<>(SPARE_QUEUES);
  private final List<UnexpectedMessages> spareMessages = new ArrayList<>(SPARE_MESSAGES);
  private @Nullable Queues[] table = new Queues[64];
  private int entries;
  private int anySourceReceives;
  private long sequence;

  Matching(int size) {
    this.size = size;
  }

  /** Each source has one channel for ordinary messages, and another for prepared ones. */
  private int channel(int source, boolean prepared) {
    return prepared ? size + source : source;
  }

  /**
   * Returns the unexpected messages whose oldest matches this receive, or else queues the receive
   * and returns null. The caller delivers that message, and then calls {@link #consumed}.
   */
  @Nullable UnexpectedMessages post(MessageRequest request) {
    int channel = channel(request.receive.peer, request.prepared);
    long tag = request.prepared ? request.preparedTag : request.receive.tag;
    Queues queues = channel == Engine.ANY_SOURCE ? oldestSource(tag) : find(channel, tag);
    UnexpectedMessages last = queues == null ? null : queues.lastUnexpected;
    if (queues != null && last != null) {
      return takeFirst(queues, last);
    }
    queues = queues != null ? queues : findOrAdd(channel, tag);
    request.postedSequence = ++sequence;
    request.nextReceive = null;
    if (queues.lastReceive == null) {
      queues.firstReceive = request;
    } else {
      queues.lastReceive.nextReceive = request;
    }
    queues.lastReceive = request;
    anySourceReceives += channel == Engine.ANY_SOURCE ? 1 : 0;
    return null;
  }

  @SuppressWarnings("ReferenceEquality")
  private UnexpectedMessages takeFirst(Queues queues, UnexpectedMessages last) {
    UnexpectedMessages first = last.next;
    if (first.taken + 1 == first.messages) {
      last.next = first.next;
      if (first == last) {
        queues.lastUnexpected = null;
        removeIfEmpty(queues);
      }
      if (!first.isEager()) {
        blockingRts.remove(first);
      }
    }
    return first;
  }

  private @Nullable Queues oldestSource(long tag) {
    Queues oldest = null;
    long lowest = Long.MAX_VALUE;
    for (int source = 0; source < size && entries > 0; source++) {
      Queues queues = find(source, tag);
      UnexpectedMessages last = queues == null ? null : queues.lastUnexpected;
      if (last != null && last.next.sequence < lowest) {
        oldest = queues;
        lowest = last.next.sequence;
      }
    }
    return oldest;
  }

  /** Returns whether an ordinary message with this source and tag waits for its receive. */
  boolean hasUnexpected(int source, long tag) {
    Queues queues = entries == 0 ? null : find(source, tag);
    return queues != null && queues.lastUnexpected != null;
  }

  /** Removes and returns the oldest receive that matches a message, if there is one. */
  @Nullable MessageRequest takeReceive(int source, MessageHeader header) {
    boolean prepared = header.has(MessageHeader.PREPARED);
    Queues queues = find(channel(source, prepared), header.tag());
    MessageRequest request = queues == null ? null : queues.firstReceive;
    if (anySourceReceives > 0 && !prepared) {
      Queues ofAny = find(Engine.ANY_SOURCE, header.tag());
      MessageRequest any = ofAny == null ? null : ofAny.firstReceive;
      if (any != null && (request == null || any.postedSequence < request.postedSequence)) {
        queues = ofAny;
        request = any;
        anySourceReceives--;
      }
    }
    if (queues != null && request != null) {
      queues.firstReceive = request.nextReceive;
      if (request.nextReceive == null) {
        queues.lastReceive = null;
        removeIfEmpty(queues);
      }
    }
    return request;
  }

  /** Returns an object for one message, with room for the payload of an eager one. */
  UnexpectedMessages newUnexpected(int source, MessageHeader header) {
    int bytes = header.kind() == MessageHeader.Kind.EAGER ? (int) header.payloadBytes() : 0;
    UnexpectedMessages message = takeSpare(bytes);
    message.header.set(header);
    message.source = source;
    message.bytesEach = bytes;
    message.messages = 1;
    message.taken = 0;
    return message;
  }

  private UnexpectedMessages takeSpare(int bytes) {
    for (int i = spareMessages.size() - 1; i >= 0; i--) {
      // A much larger array would let a short message hold more memory than its credit pays for.
      int capacity = spareMessages.get(i).data.length;
      if (capacity >= bytes && capacity <= 2 * bytes + 64) {
        return spareMessages.remove(i);
      }
    }
    return new UnexpectedMessages(bytes);
  }

  /** Says that the oldest message in this object is no longer needed. */
  void consumed(UnexpectedMessages message) {
    if (++message.taken == message.messages) {
      message.next = message;
      if (spareMessages.size() == SPARE_MESSAGES) {
        spareMessages.removeFirst();
      }
      spareMessages.add(message);
    }
  }

  /** Keeps a message from {@link #newUnexpected} that no receive matches. */
  void keep(UnexpectedMessages message) {
    MessageHeader header = message.header;
    Queues queues =
        findOrAdd(channel(message.source, header.has(MessageHeader.PREPARED)), header.tag());
    UnexpectedMessages last = queues.lastUnexpected;
    if (last != null && last.sequence == sequence && last.tryAppend(message)) {
      consumed(message);
      return;
    }
    message.sequence = ++sequence;
    if (last != null) {
      message.next = last.next;
      last.next = message;
    }
    queues.lastUnexpected = message;
    if (!message.isEager() && header.has(MessageHeader.BLOCKING)) {
      blockingRts.add(message);
    }
  }

  /** Returns the unexpected RTS frames whose senders are in a blocking call. */
  List<UnexpectedMessages> blockingRts() {
    return blockingRts;
  }

  /** Returns all unexpected RTS frames. */
  @SuppressWarnings("ReferenceEquality")
  List<UnexpectedMessages> allRts() {
    List<UnexpectedMessages> all = new ArrayList<>();
    for (Queues queues : allQueues()) {
      UnexpectedMessages last = queues.lastUnexpected;
      for (UnexpectedMessages each = last; each != null; each = each == last ? null : each) {
        each = each.next;
        if (!each.isEager()) {
          all.add(each);
        }
      }
    }
    return all;
  }

  /** Removes and returns the receives that nothing has matched. */
  List<MessageRequest> takeReceives() {
    List<MessageRequest> all = new ArrayList<>();
    for (Queues queues : allQueues()) {
      for (MessageRequest each = queues.firstReceive; each != null; each = each.nextReceive) {
        all.add(each);
      }
      queues.firstReceive = null;
      queues.lastReceive = null;
      removeIfEmpty(queues);
    }
    anySourceReceives = 0;
    return all;
  }

  /** Forgets everything, without allocating. */
  void clear() {
    Arrays.fill(table, null);
    blockingRts.clear();
    entries = 0;
    anySourceReceives = 0;
  }

  private @Nullable Queues find(int channel, long tag) {
    Queues queues = table[slot(channel, tag)];
    while (queues != null && (queues.tag != tag || queues.channel != channel)) {
      queues = queues.next;
    }
    return queues;
  }

  private Queues findOrAdd(int channel, long tag) {
    Queues queues = find(channel, tag);
    if (queues == null) {
      if (entries == table.length) {
        List<Queues> all = allQueues();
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
  private void removeIfEmpty(Queues queues) {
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

  private List<Queues> allQueues() {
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
